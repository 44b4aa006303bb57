{#
table[indices[i]] = values[i], or += with `accumulate`. A thread visits the elements that could meet in order.
`p.shares` threads may walk the same indices, each taking the destinations that hash to its number.
#}
{% from "lib/arrays.wgsl" import stored %}
{% from "lib/lookup.wgsl" import lookup %}
{% from "lib/walk.wgsl" import walk %}
{% set table = arrays.table %}
{% set type = table.type %}
{% include "lib/divide.wgsl" %}

{% include "lib/elements.wgsl" %}

fn kernel(job: u32, thread: u32) {
    if (job >= p.jobs) {
        return;
    }
{{ walk(spaces, "apart", "job %% p.rows * %du" % table.width) }}
    let share = job / p.rows % p.shares;
    let first = p.start + job / p.rows / p.shares * p.chunk;
    for (var i = first; i < min(first + p.chunk, p.length); i++) {
{{ walk(spaces, "ordered", "i") }}
{{ lookup(arrays, indices, wrap, ["apart", "ordered"]) }}
        if (valid && (((jump * 2654435761u) >> 22u) & (p.shares - 1u)) == share) {
            let address = apart_table + jump;
            let values = values_load(apart_values + ordered_values);
{% if accumulate %}
            let old = table_load(address);
            table_store(address, array(
    {% for e in range(table.width) %}
                {{ stored("add_(old[%d], values[%d])" % (e, e), table.type, table) }},
    {% endfor %}
            ));
{% else %}
            table_store(address, values);
{% endif %}
        }
    }
}
