{#
Solves with a small triangle, in place. A thread has one right-hand side, and sums several rows at a time, so that it
seldom loads what it has stored. An upper triangle is a lower one with its rows and columns counted from the end.
#}
{% from "lib/team.wgsl" import team %}
{% include "lib/field.wgsl" %}

{% set rows = 4 %}
{{ team(1) }}

// Spare rows repeat the last, and store nothing.
fn place(i: u32) -> u32 {
    let inside = min(i, p.size - 1u);
    return select(inside, p.size - 1u - inside, p.upper != 0u);
}

fn work(job: u32, lane: u32) {
    let matrix = job / p.columns;
    let side = matrix * p.x_matrix + job % p.columns * p.x_column;
    for (var i = 0u; i < p.size; i += {{ rows }}u) {
{% for r in range(rows) %}
        let place{{ r }} = place(i + {{ r }}u);
        let row{{ r }} = matrix * p.a_matrix + place{{ r }} * p.a_row;
        var x{{ r }} = x_get(side + place{{ r }} * p.x_row);
{% endfor %}
        for (var k = 0u; k < i; k++) {
            let known = x_get(side + place(k) * p.x_row);
{% for r in range(rows) %}
            x{{ r }} -= mul_(a_get(row{{ r }} + place(k) * p.a_column), known);
{% endfor %}
        }
{% for r in range(rows) %}
    {% for k in range(r) %}
        x{{ r }} -= mul_(a_get(row{{ r }} + place{{ k }} * p.a_column), x{{ k }});
    {% endfor %}
        x{{ r }} = select(quotient(x{{ r }}, a_get(row{{ r }} + place{{ r }} * p.a_column)), x{{ r }}, p.unit != 0u);
        if (i + {{ r }}u < p.size) {
            x_set(side + place{{ r }} * p.x_row, x{{ r }});
        }
{% endfor %}
    }
}
