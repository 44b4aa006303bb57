{#
Solves with the block of a triangle from `first` to `last`, in place. A thread has one right-hand side. An upper
triangle is a lower one with its rows and columns counted from the end.
#}
{% from "lib/team.wgsl" import team %}
{% include "lib/float.wgsl" %}

{{ team(1) }}

fn place(i: u32) -> u32 { return select(i, p.size - 1u - i, p.upper != 0u); }

fn work(job: u32, lane: u32) {
    let matrix = job / p.columns;
    let side = matrix * p.x_matrix + job % p.columns * p.x_column;
    for (var i = p.first; i < p.last; i++) {
        let row = matrix * p.a_matrix + place(i) * p.a_row;
        var value = x_get(side + place(i) * p.x_row);
        for (var k = p.first; k < i; k++) {
            value -= a_get(row + place(k) * p.a_column) * x_get(side + place(k) * p.x_row);
        }
        if (p.unit == 0u) {
            value = div_(value, a_get(row + place(i) * p.a_column));
        }
        x_set(side + place(i) * p.x_row, value);
    }
}
