{# What the factorisations need of T, which is real or complex as the matrix `a` is. #}
{% set type = arrays.a.type %}
{% include "lib/elements.wgsl" %}
{% if type == "c64" %}
{% include "lib/special.wgsl" %}
{% include "lib/complex.wgsl" %}
fn quotient(a: T, b: T) -> T { return complex_div(a, b); }
fn parts(z: T) -> vec2<f32> { return z; }
fn of_real(x: f32) -> T { return T(x, 0.0); }
{% else %}
fn conjugate(x: T) -> T { return x; }
fn quotient(a: T, b: T) -> T { return div_(a, b); }
fn parts(x: T) -> vec2<f32> { return vec2(x, 0.0); }
fn of_real(x: f32) -> T { return x; }
{% endif %}

// The bits of |real part| + |imaginary part|, which are in order of size, with NaN the largest.
fn size_of(z: T) -> u32 { return magnitude({{ "abs_(z.x) + abs_(z.y)" if type == "c64" else "z" }}); }
