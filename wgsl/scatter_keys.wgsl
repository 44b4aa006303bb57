{#
For each index of a scatter, the pair that is sorted: its destination, and the address of its values. A bad index
gets the destination `p.nowhere`, which sorts last.
#}
{% from "lib/lookup.wgsl" import lookup %}
{% from "lib/walk.wgsl" import walk %}
{% include "lib/divide.wgsl" %}


fn kernel(job: u32, thread: u32) {
    if (job >= p.jobs) {
        return;
    }
    let row = divide(job, p.length);
{{ walk(spaces, "rows", "row") }}
{{ walk(spaces, "ordered", "job - row * p.length") }}
{{ lookup(arrays, indices, wrap, ["rows", "ordered"]) }}
    pairs_store(2u * job, array(i32(select(p.nowhere, jump, valid)), i32(ordered_values)));
}
