{# Arithmetic on T, the WGSL type that `type` names. Kernels that take any dtype use these in place of operators. #}
{% from "lib/arrays.wgsl" import conversion %}
alias T = {{ type }};
fn number(x: i32) -> T { return {{ conversion("i32", type) }}(x); }
fn truth(x: bool) -> T { return {{ "number(i32(x))" if type in ("i64", "c64") else "T(x)" }}; }
fn equal_(a: T, b: T) -> bool { return all(a == b); }

{% if type == "i64" and not limits.int64 %}
    {% include "lib/two_words.wgsl" %}
{% elif type == "c64" %}
fn add_(a: T, b: T) -> T { return a + b; }
fn mul_(a: T, b: T) -> T { return T(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }
fn share_(total: T, count: f32) -> T { return T(div_(total.x, count), div_(total.y, count)); }
{% else %}
fn add_(a: T, b: T) -> T { return a + b; }
fn sub_(a: T, b: T) -> T { return a - b; }
fn mul_(a: T, b: T) -> T { return a * b; }
fn less_(a: T, b: T) -> bool { return a < b; }
    {% if type == "f32" %}
fn share_(total: T, count: f32) -> T { return div_(total, count); }
    {% else %}
fn div_(a: T, b: T) -> T { return a / b; }
fn shifted_left(a: T, count: u32) -> T { return a << count; }
fn shifted_right(a: T, count: u32) -> T { return a >> count; }
    {% endif %}
{% endif %}

{% include "lib/float.wgsl" if type in ("f32", "c64") else "lib/integer.wgsl" %}

