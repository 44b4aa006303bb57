{#
Folds values[i] into table[indices[i]]. A thread visits a chunk of the elements that could meet, in order. Chunks run
side by side if they may race, or if each has a copy of the table, `p.copy` elements after the last.
`p.shares` threads may walk the same indices, each taking the destinations that hash to its number.

On a software adapter a subgroup's `lanes` may share a chunk, and so a copy that fits the cache. They take neighbouring
elements, and those with one destination all work out the same value for it.
#}
{% from "lib/lookup.wgsl" import lookup %}
{% from "lib/walk.wgsl" import walk %}
{% include "lib/divide.wgsl" %}

{% include "lib/fold.wgsl" %}


// A bad index is reported after the loop: lavapipe pays for the stores that would report it even in a branch not taken.
var<private> found_bad: bool;
var<private> bad_index: vec2<u32>;
var<private> bad_size: u32;

fn noted(index: vec2<u32>, lowest: i32, size: u32) -> bool {
    let good = lies_within(index, lowest, size);
    bad_index = select(bad_index, index, !found_bad);
    bad_size = select(bad_size, size, !found_bad);
    found_bad |= !good;
    return good;
}

fn kernel(job: u32, thread: u32) {
    if (job >= p.jobs) {
        return;
    }
    let team = job / {{ lanes }}u;
{{ walk(spaces, "apart", "team %% p.rows * %du" % arrays.table.width) }}
    let share = team / p.rows % p.shares;
    let chunk = team / p.rows / p.shares;
    let first = p.start + chunk * p.chunk;
    let end = min(first + p.chunk, p.length);
    for (var turn = first; turn < end; turn += {{ lanes }}u) {
        let i = turn + job % {{ lanes }}u;
{{ walk(spaces, "ordered", "min(i, end - 1u)") }}
{{ lookup(arrays, indices, wrap, ["apart", "ordered"], "noted") }}
{% if lanes > 1 %}
        let place = select(0xffffffffu, chunk * p.copy + apart_table + jump, valid & (i < end));
        let value = values_get(apart_values + ordered_values);
        var total = table_get(select(0u, place, valid & (i < end)));
    {% for lane in range(lanes) %}
        total = select(total, fold(array(total), array(subgroupBroadcast(value, {{ lane }}u)))[0], subgroupBroadcast(place, {{ lane }}u) == place);
    {% endfor %}
        if (valid & (i < end)) {
            table_set(place, total);
        }
{% else %}
        if (valid && (((jump * 2654435761u) >> 22u) & (p.shares - 1u)) == share) {
            fold_into(chunk * p.copy + apart_table + jump, values_load(apart_values + ordered_values));
        }
{% endif %}
    }
    if (found_bad) {
        report(bad_index, bad_size);
    }
}
