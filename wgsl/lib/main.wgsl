{#
The frame around every kernel. A template defines `fn kernel(job: u32, thread: u32)`, where `job` numbers
the invocations of the whole launch and `thread` those of one workgroup. Jobs from `p.jobs` on are spare.
With several `sets_of_arrays`, each gets workgroups of its own, and the template sees only the `chosen` one.
#}
{% from "lib/arrays.wgsl" import declare, declare_block, declare_chosen %}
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
{% if sets_of_arrays is defined %}
var<private> chosen: u32;
    {% for array in arrays.values() %}
{{ declare_chosen(array, sets_of_arrays) }}
    {% endfor %}
{% endif %}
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
{% if sets_of_arrays is defined %}
    chosen = (p.first_group + group.x) / p.set_groups;
{% endif %}
    let own_group = (p.first_group + group.x){{ " % p.set_groups" if sets_of_arrays is defined }};
{% if by_group is defined %}
    kernel(own_group, thread);  // compilers must see that barriers depend on the workgroup alone
{% else %}
    kernel(own_group * {{ threads }}u + thread, thread);
{% endif %}
}
