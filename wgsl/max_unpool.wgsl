{#
The gradient of max pooling. A thread owns a cell, the pixels from the start of one window to the start of
the next, and sums the windows that chose each of them. No two threads write one pixel.
#}
{% from "lib/arrays.wgsl" import to_type %}
{% set run = arrays.image.width %}
{% set reach = [(window.extent(0) - 1) // window.stride[0] + 1, (window.extent(1) - 1) // window.stride[1] + 1] %}
{% include "lib/divide.wgsl" %}


struct Choice {
    place: u32,
    grad: f32,
}

fn choice(plane: u32, row: u32, column: u32) -> Choice {
    let exists = (row < p.rows) & (column < p.columns);
    let address = select(0u, (plane * p.rows + row) * p.columns + column, exists);
    return Choice(select(0xffffffffu, u32({{ to_type("i32", arrays.winner) }}(winner_get(address))), exists), pooled_get(address));
}

fn kernel(job: u32, thread: u32) {
    if (job >= p.jobs) {
        return;
    }
    let line = divide(job, p.cell_columns);
    let plane = divide(line, p.cell_rows);
    let row = line - plane * p.cell_rows;
    let column = job - line * p.cell_columns;
    let own = choice(plane, row, column);
    for (var i = 0u; i < {{ window.stride[0] }}u; i++) {
        for (var j = 0u; j < {{ window.stride[1] }}u; j += {{ run }}u) {
            let y = row * {{ window.stride[0] }}u + i - {{ window.padding[0] }}u;
            let x = column * {{ window.stride[1] }}u + j - {{ window.padding[1] }}u;
            let place = y * p.width + x;
{% for e in range(run) %}
            var sum{{ e }} = select(0.0, own.grad, own.place == place + {{ e }}u);
{% endfor %}
{% if reach != [1, 1] %}
            for (var back = 1u; back < {{ reach[0] * reach[1] }}u; back++) {
                let earlier = choice(plane, row - back / {{ reach[1] }}u, column - back % {{ reach[1] }}u);
    {% for e in range(run) %}
                sum{{ e }} += select(0.0, earlier.grad, earlier.place == place + {{ e }}u);
    {% endfor %}
            }
{% endif %}
            if ((y < p.height) & (x < p.width)) {
                image_store(plane * p.height * p.width + place, array({% for e in range(run) %}sum{{ e }}, {% endfor %}));
            }
        }
    }
}
