{# Arithmetic on T, the WGSL type that `type` names. Kernels that take any dtype use these in place of operators. #}
{% from "lib/arrays.wgsl" import conversion %}
alias T = {{ type }};
fn number(x: i32) -> T { return {{ conversion("i32", type) }}(x); }
fn truth(x: bool) -> T { return {{ "number(i32(x))" if type == "i64" else "T(x)" }}; }
fn equal_(a: T, b: T) -> bool { return all(a == b); }

{% if type == "i64" and not limits.int64 %}
    {% include "lib/two_words.wgsl" %}
{% else %}
fn add_(a: T, b: T) -> T { return a + b; }
fn sub_(a: T, b: T) -> T { return a - b; }
fn mul_(a: T, b: T) -> T { return a * b; }
fn less_(a: T, b: T) -> bool { return a < b; }
    {% if type != "f32" %}
fn div_(a: T, b: T) -> T { return a / b; }
fn shifted_left(a: T, count: u32) -> T { return a << count; }
fn shifted_right(a: T, count: u32) -> T { return a >> count; }
    {% endif %}
{% endif %}

{% include "lib/float.wgsl" if type == "f32" else "lib/integer.wgsl" %}

