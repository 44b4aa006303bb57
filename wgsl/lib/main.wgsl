{#
The frame around every kernel. A template defines `fn kernel(job: u32, thread: u32)`, where `job` numbers
the invocations of the whole launch and `thread` those of one workgroup. Jobs from `p.jobs` on are spare.
#}
{% from "lib/arrays.wgsl" import declare, declare_block %}
{% from "lib/narrow.wgsl" import conversions %}
{% for name, format in formats.items() %}
{{ conversions(name, format, limits.software or multiplies is defined) }}
{% endfor %}
struct Params {
{% for field, type in fields %}
    {{ field }}: {{ type }},
{% endfor %}
}
{% set next = namespace(binding=0) %}
{% for block in blocks %}
{{ declare_block(block, next.binding) }}
{% set next.binding = next.binding + block.pages %}
{% endfor %}
{% for array in declared %}
{{ declare(array, limits, row_words) }}
{% endfor %}
{% set params = "given" if limits.software else "p" %}
{% if limits.software %}
var<private> p: Params;  // lavapipe would otherwise load a parameter lane by lane in every turn of a loop
{% endif %}
{% if immediates %}
var<immediate> {{ params }}: Params;
{% else %}
@group(0) @binding({{ next.binding }}) var<storage, read> {{ params }}: Params;
{% set next.binding = next.binding + 1 %}
{% endif %}
{% if checks_indices %}
@group(0) @binding({{ next.binding }}) var<storage, read_write> fault: Fault;
{% include "lib/fault.wgsl" %}
{% endif %}

// Not a constant expression, so it can make the infinities and NaN that WGSL has no literal for.
fn from_bits(bits: u32) -> f32 { return bitcast<f32>(bits); }

{% include "lib/int64.wgsl" %}

{% if complex %}
{% include "lib/complex64.wgsl" %}

{% endif %}
{% include template %}


@compute @workgroup_size({{ threads }})
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
{% if limits.software %}
    p = given;
{% endif %}
{% if by_group is defined %}
    kernel(p.first_group + group.x, thread);  // compilers must see that barriers depend on the workgroup alone
{% else %}
    kernel((p.first_group + group.x) * {{ threads }}u + thread, thread);
{% endif %}
}
