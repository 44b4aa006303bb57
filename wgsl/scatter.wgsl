{#
Folds values[i] into table[indices[i]]. A thread visits a chunk of the elements that could meet, in order. Chunks run
side by side if they may race, or if each has a copy of the table, `p.copy` elements after the last.
`p.shares` threads may walk the same indices, each taking the destinations that hash to its number.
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
{{ walk(spaces, "apart", "job %% p.rows * %du" % arrays.table.width) }}
    let share = job / p.rows % p.shares;
    let chunk = job / p.rows / p.shares;
    let first = p.start + chunk * p.chunk;
    for (var i = first; i < min(first + p.chunk, p.length); i++) {
{{ walk(spaces, "ordered", "i") }}
{{ lookup(arrays, indices, wrap, ["apart", "ordered"], "noted") }}
        if (valid && (((jump * 2654435761u) >> 22u) & (p.shares - 1u)) == share) {
            fold_into(chunk * p.copy + apart_table + jump, values_load(apart_values + ordered_values));
        }
    }
    if (found_bad) {
        report(bad_index, bad_size);
    }
}
