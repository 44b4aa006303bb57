{#
Solves with a small triangle, in place. A thread has a few right-hand `sides`, keeps what it has solved in private
memory, and sums four rows at a time. An upper triangle is a lower one with its rows and columns counted from the end.
Spare rows and sides repeat the last.
#}
{% from "lib/team.wgsl" import team %}
{% include "lib/field.wgsl" %}

{% set rows = 4 %}
{{ team(1) }}

fn place(i: u32) -> u32 {
    let inside = min(i, p.size - 1u);
    return select(inside, p.size - 1u - inside, p.upper != 0u);
}

{# Takes what is `known` of each side, times an element of the triangle, out of row `r`. #}
{% macro subtract(r, column, known) %}
        {
            let factor = a_get(row{{ r }} + {{ column }} * p.a_column);
{% for s in range(sides) %}
            x{{ r }}_{{ s }} -= mul_(factor, {{ known }}_{{ s }});
{% endfor %}
        }
{% endmacro %}

fn work(job: u32, lane: u32) {
    let threads = (p.columns + {{ sides - 1 }}u) / {{ sides }}u;
    let matrix = job / threads;
{% for s in range(sides) %}
    let side{{ s }} = matrix * p.x_matrix + min(job % threads * {{ sides }}u + {{ s }}u, p.columns - 1u) * p.x_column;
    var solved{{ s }}: array<T, {{ widest }}>;
{% endfor %}
    for (var i = 0u; i < p.size; i += {{ rows }}u) {
{% for r in range(rows) %}
        let place{{ r }} = place(i + {{ r }}u);
        let row{{ r }} = matrix * p.a_matrix + place{{ r }} * p.a_row;
    {% for s in range(sides) %}
        var x{{ r }}_{{ s }} = x_get(side{{ s }} + place{{ r }} * p.x_row);
    {% endfor %}
{% endfor %}
        for (var k = 0u; k < i; k++) {
{% for s in range(sides) %}
            let known_{{ s }} = solved{{ s }}[k];
{% endfor %}
{% for r in range(rows) %}
{{ subtract(r, "place(k)", "known") }}
{% endfor %}
        }
{% for r in range(rows) %}
    {% for k in range(r) %}
{{ subtract(r, "place%d" % k, "x%d" % k) }}
    {% endfor %}
        if (i + {{ r }}u < p.size) {
            let diagonal = select(a_get(row{{ r }} + place{{ r }} * p.a_column), number(1), p.unit != 0u);
    {% for s in range(sides) %}
            x{{ r }}_{{ s }} = quotient(x{{ r }}_{{ s }}, diagonal);
            solved{{ s }}[i + {{ r }}u] = x{{ r }}_{{ s }};
            x_set(side{{ s }} + place{{ r }} * p.x_row, x{{ r }}_{{ s }});
    {% endfor %}
        }
{% endfor %}
    }
}
