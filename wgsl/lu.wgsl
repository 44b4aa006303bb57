{#
The columns from `first` to `last` of an LU factorisation with partial pivoting, in place. It is Crout's order, in which
an element is summed in a register and stored once. Rows are swapped along their whole length.
#}
{% from "lib/team.wgsl" import dealt, merged, team %}
{% include "lib/field.wgsl" %}

{{ team(lanes) }}
// Of two magnitudes with their rows, the larger, or else the earlier.
{{ merged("best", "vec2<u32>", "select(a, b, (b.x > a.x) | ((b.x == a.x) & (b.y < a.y)))", lanes, lanes) }}

// Takes the panel's steps before `step` out of an element.
fn eliminate(start: u32, row: u32, column: u32, step: u32) -> T {
    let top = start + column * p.rows;
    var value = a_get(top + row);
    for (var k = p.first; k < step; k++) {
        value -= mul_(a_get(start + k * p.rows + row), a_get(top + k));
    }
    a_set(top + row, value);
    return value;
}

fn work(matrix: u32, lane: u32) {
    let start = matrix * p.rows * p.columns;
    var failed = select(info_get(matrix), 0, p.first == 0u);
    for (var j = p.first; j < p.last; j++) {
        let top = start + j * p.rows;
        var largest = vec2(0u, j);
        {{ dealt("i", "j", "p.rows", lanes) }} {
            largest = best_pair(largest, vec2(size_of(eliminate(start, i, j, j)), i));
        }
        let chosen = select(j, best(largest, lane).y, p.pivoting != 0u);
        sync();
        {{ dealt("column", "0u", "select(p.columns, 0u, chosen == j)", lanes) }} {
            let at = start + column * p.rows;
            let own = a_get(at + j);
            a_set(at + j, a_get(at + chosen));
            a_set(at + chosen, own);
        }
        sync();
        let pivot = a_get(top + j);
        failed = select(failed, i32(j) + 1, (failed == 0) & (size_of(pivot) == 0u));
        {{ dealt("i", "j + 1u", "p.rows", lanes) }} {
            a_set(top + i, quotient(a_get(top + i), select(pivot, number(1), size_of(pivot) == 0u)));
        }
        {{ dealt("column", "j + 1u", "p.last", lanes) }} {
            eliminate(start, j, column, j);
        }
        if (lane == 0u) {
            pivots_set(matrix * min(p.rows, p.columns) + j, i32(chosen) + 1);
            info_set(matrix, failed);
        }
        sync();
    }
}
