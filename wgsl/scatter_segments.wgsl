{#
A scatter through sorted (destination, address) pairs, in which the values that meet form a segment.

A thread folds one chunk of pairs for one run of columns, so its work is the same however the indices fall, and
neighbouring threads load neighbouring columns. A segment ends in only one chunk, whose thread can therefore write it
to the table without atomics. Each chunk's last segment may go on, so it is left in `open` and `open_pairs`: a shorter
scatter of the same kind, for the next launch. The order of the sums depends on the indices alone.

An assignment folds nothing: a chunk is one pair, which is written if it is the last of its segment.
#}
{% from "lib/walk.wgsl" import walk %}
{% set width = arrays.table.width %}
{% include "lib/divide.wgsl" %}

{% include "lib/fold.wgsl" %}


fn kernel(job: u32, thread: u32) {
    if (job >= p.jobs) {
        return;
    }
    let chunk = divide(job * {{ width }}u, p.apart);
    let own = job * {{ width }}u - chunk * p.apart;
    let row = divide(own, p.columns);
{{ walk(spaces, "apart", "own") }}
    let first = row * p.length + chunk * p.chunk;
    let head = pairs_load(2u * first);
    var key = u32(head[0]);
    var total = values_load(apart_values + u32(head[1]));
{% if op == "assign" %}
    if (key != p.nowhere && (chunk + 1u == p.length || u32(pairs_load(2u * first + 2u)[0]) != key)) {
        fold_into(apart_table + key * p.unit, total);
    }
{% else %}
    for (var i = first + 1u; i < min(first + p.chunk, (row + 1u) * p.length); i++) {
        let pair = pairs_load(2u * i);
        let values = values_load(apart_values + u32(pair[1]));
        if (u32(pair[0]) == key) {
            total = fold(total, values);
        } else {
            fold_into(apart_table + key * p.unit, total);
            key = u32(pair[0]);
            total = values;
        }
    }
    if (p.chunks == 1u) {
        if (key != p.nowhere) {
            fold_into(apart_table + key * p.unit, total);
        }
    } else {
        open_store(chunk * p.apart + own, total);
        if (own == row * p.columns) {
            open_pairs_store(2u * (row * p.chunks + chunk), array(i32(key), i32(chunk * p.apart)));
        }
    }
{% endif %}
}
