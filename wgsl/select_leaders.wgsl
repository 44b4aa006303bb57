{#
The element that sorts first in each group of `p.group` neighbours. On hardware `lanes` threads share a group, so
that each load covers whole sectors of memory.
#}
{% from "lib/lanes.wgsl" import across_lanes %}
{% set type = arrays.x.type %}
{% include "lib/divide.wgsl" %}

{% include "lib/keys.wgsl" %}


fn first_of(a: {{ type }}, b: {{ type }}) -> {{ type }} { return select(a, b, precedes(key_of(b), key_of(a))); }

{{ across_lanes("first_of_lanes", type, "first_of", lanes, threads) }}

fn kernel(job: u32, thread: u32) {
    let group = min(job, p.jobs - 1u) / {{ lanes }}u;
    let row = divide(group, p.groups);
    let start = row * p.length + (group - row * p.groups) * p.group + job % {{ lanes }}u;
    let last = (row + 1u) * p.length - 1u;
    var leader = x_get(min(start, last));
    for (var i = {{ lanes }}u; i < p.group; i += {{ lanes }}u) {
        leader = first_of(leader, x_get(min(start + i, last)));
    }
    leader = first_of_lanes(leader, thread);
    if (job < p.jobs && job % {{ lanes }}u == 0u) {
        out_set(group, leader);
    }
}
