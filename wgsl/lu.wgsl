{#
The columns from `first` to `last` of an LU factorisation with partial pivoting, in place. It is Crout's order, in which
an element is summed in a register and stored once. Rows are swapped along their whole length.

A thread that has a small matrix to itself first copies it into private memory, which is much quicker to reach.
#}
{% from "lib/team.wgsl" import dealt, merged, team %}
{% include "lib/field.wgsl" %}

{{ team(lanes) }}
// Of two magnitudes with their rows, the larger, or else the earlier.
{{ merged("best", "vec2<u32>", "select(a, b, (b.x > a.x) | ((b.x == a.x) & (b.y < a.y)))", lanes, lanes) }}

{% if kept %}
var<private> elements: array<T, {{ kept }}>;
fn get_at(at: u32) -> T { return elements[at]; }
fn set_at(at: u32, value: T) { elements[at] = value; }
{% else %}
fn get_at(at: u32) -> T { return a_get(at); }
fn set_at(at: u32, value: T) { a_set(at, value); }
{% endif %}

// Takes the panel's steps before `step` out of an element.
fn eliminate(start: u32, row: u32, column: u32, step: u32) -> T {
    let top = start + column * p.rows;
    var value = get_at(top + row);
    for (var k = p.first; k < step; k++) {
        value -= mul_(get_at(start + k * p.rows + row), get_at(top + k));
    }
    set_at(top + row, value);
    return value;
}

fn work(matrix: u32, lane: u32) {
    let size = p.rows * p.columns;
{% if kept %}
    let start = 0u;
    for (var i = 0u; i < size; i++) { elements[i] = a_get(matrix * size + i); }
{% else %}
    let start = matrix * size;
{% endif %}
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
            let own = get_at(at + j);
            set_at(at + j, get_at(at + chosen));
            set_at(at + chosen, own);
        }
        sync();
        let pivot = get_at(top + j);
        failed = select(failed, i32(j) + 1, (failed == 0) & (size_of(pivot) == 0u));
        {{ dealt("i", "j + 1u", "p.rows", lanes) }} {
            set_at(top + i, quotient(get_at(top + i), select(pivot, number(1), size_of(pivot) == 0u)));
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
{% if kept %}
    for (var i = 0u; i < size; i++) { a_set(matrix * size + i, elements[i]); }
{% endif %}
}
