{# Each window's largest pixel and its place in the plane. The first of equals wins, and NaN beats all. #}
{% from "lib/arrays.wgsl" import stored %}
{% set run = arrays.image.width %}
{% set type = arrays.image.type %}
{% include "lib/divide.wgsl" %}

{% include "lib/elements.wgsl" %}


fn kernel(job: u32, thread: u32) {
    if (job >= p.jobs) {
        return;
    }
    let line = divide(job, p.columns);
    let plane = divide(line, p.rows);
    // A coordinate in the padding wraps around to a huge number, so one comparison checks both ends.
    let top = (line - plane * p.rows) * {{ window.stride[0] }}u - {{ window.padding[0] }}u;
    let left = (job - line * p.columns) * {{ window.stride[1] }}u - {{ window.padding[1] }}u;
    var best = {{ "from_bits(INF | SIGN)" if type == "f32" else "T(0)" }};
    var winner = -1;
    for (var i = 0u; i < {{ window.size[0] }}u; i++) {
        for (var j = 0u; j < {{ window.size[1] }}u; j += {{ run }}u) {
            let y = top + i * {{ window.dilation[0] }}u;
            let x = left + j * {{ window.dilation[1] }}u;
            let inside = (y < p.height) & (x < p.width);
            let place = select(0u, y * p.width + x, inside);
            let pixels = image_load(plane * p.height * p.width + place);
{% for e in range(run) %}
            let wins{{ e }} = inside & ((winner < 0) | isnan_(pixels[{{ e }}]) | (!isnan_(best) & less_(best, pixels[{{ e }}])));
            best = select(best, pixels[{{ e }}], wins{{ e }});
            winner = select(winner, i32(place) + {{ e }}, wins{{ e }});
{% endfor %}
        }
    }
    pooled_set(job, best);
    winner_set(job, {{ stored("max(winner, 0)", "i32", arrays.winner) }});
}
