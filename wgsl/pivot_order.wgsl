{# Applies the swaps from `first` to `last` of an LU factorisation to a list of rows. #}
{% from "lib/team.wgsl" import team %}
{{ team(1) }}

fn work(matrix: u32, lane: u32) {
    let start = matrix * p.rows;
    for (var j = p.first; j < p.last; j++) {
        let chosen = min(u32(max(pivots_get(matrix * p.matrix + j * p.step), 1)), p.rows) - 1u;
        let own = order_get(start + j);
        order_set(start + j, order_get(start + chosen));
        order_set(start + chosen, own);
    }
}
