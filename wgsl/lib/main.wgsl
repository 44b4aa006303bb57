{#
The frame around every kernel. A template defines `fn kernel(job: u32, thread: u32)`, where `job` numbers
the invocations of the whole launch and `thread` those of one workgroup. Jobs from `p.jobs` on are spare.
#}
{% from "lib/arrays.wgsl" import declare, declare_texture %}
{% from "lib/narrow.wgsl" import conversions %}
{% for name, format in formats.items() %}
{{ conversions(name, format, limits) }}
{% endfor %}
struct Params {
{% for field, type in fields %}
    {{ field }}: {{ type }},
{% endfor %}
}
{% set next = namespace(binding=0) %}
{% for array in bindings %}
{{ declare_texture(array, next.binding, row_words) if array.texel else declare(array, next.binding, limits) }}
{% set next.binding = next.binding + array.pages %}
{% endfor %}
{% if immediates %}
var<immediate> p: Params;
{% else %}
@group(0) @binding({{ next.binding }}) var<storage, read> p: Params;
{% set next.binding = next.binding + 1 %}
{% endif %}
{% if checks_indices %}
@group(0) @binding({{ next.binding }}) var<storage, read_write> fault: Fault;
{% include "lib/fault.wgsl" %}
{% endif %}

// Not a constant expression, so it can make the infinities and NaN that WGSL has no literal for.
fn from_bits(bits: u32) -> f32 { return bitcast<f32>(bits); }

// A 64-bit scalar travels as two words.
{% if limits.int64 %}
fn join(words: vec2<u32>) -> i64 { return bitcast<i64>(u64(words.x) | (u64(words.y) << 32u)); }
// On Mesa 22.3, `i64(x) < 0` is false for every i32, so the sign is extended by hand.
fn widen(x: i32) -> i64 { return bitcast<i64>(u64(bitcast<u32>(x) ^ 0x80000000u)) - 0x80000000li; }
fn unsigned_float(x: i64) -> f32 { return f32(bitcast<u64>(x)); }
{% endif %}

{% include template %}


@compute @workgroup_size({{ threads }})
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
{% if by_group is defined %}
    kernel(p.first_group + group.x, thread);  // compilers must see that barriers depend on the workgroup alone
{% else %}
    kernel((p.first_group + group.x) * {{ threads }}u + thread, thread);
{% endif %}
}
