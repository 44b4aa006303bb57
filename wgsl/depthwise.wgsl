{#
The three passes of a convolution whose groups have one input channel. That is no matrix product: a pixel is used only a
few times, so memory is the bound. A thread has a strip of `run` pixels down one column, which share the rows that they
read. Neighbouring threads have neighbouring columns, so every load and store is coalesced.

`links` has, for each pair of a pixel of the strip and a row of taps that meet, those two and the row that is read,
counted from the strip's first. For the weights' gradient, `p.parts` threads share a filter, each with its own sums.
#}
{% set backward = which == "input_grad" %}
{% set read, own = (("p.rows", "p.columns"), ("p.height", "p.width")) if backward else (("p.height", "p.width"), ("p.rows", "p.columns")) %}
{% set across, taps = window.size[1], window.size[0] * window.size[1] %}
{% set offsets = links | map("last") | unique | list %}
{% include "lib/divide.wgsl" %}


{# Defines `seen{n}`, the pixels of a plane that the strip at (`top`, `column`) meets under column `j` of the taps. #}
{% macro load_column(plane, j) %}
{% if backward %}
        let spread = column + {{ window.padding[1] }}u - {{ j }} * {{ window.dilation[1] }}u;
        let at = spread / {{ window.stride[1] }}u;
        let inside = (at * {{ window.stride[1] }}u == spread) & (at < p.columns);
{% else %}
        let at = column * {{ window.stride[1] }}u + {{ j }} * {{ window.dilation[1] }}u - {{ window.padding[1] }}u;
        let inside = at < p.width;  // a place in the padding wraps around to a huge number
{% endif %}
{% for offset in offsets %}
    {% set n = loop.index0 %}
        let row{{ n }} = top {{ "/" if backward else "*" }} {{ window.stride[0] }}u + {{ offset % 2 ** 32 }}u;
        let shown{{ n }} = inside & (row{{ n }} < {{ read[0] }});
        let seen{{ n }} = select(0.0, source_get(select(0u, ({{ plane }} * {{ read[0] }} + row{{ n }}) * {{ read[1] }} + at, shown{{ n }})), shown{{ n }});
{% endfor %}
{% endmacro %}

{# Defines `top` and `column`, and `outer`, which is what is left of a strip's number. #}
{% macro locate(strip) %}
    let line = divide({{ strip }}, {{ own[1] }});
    let column = {{ strip }} - line * {{ own[1] }};
    let outer = divide(line, p.strips);
    let top = (line - outer * p.strips) * {{ run }}u;
{% endmacro %}

fn kernel(job: u32, thread: u32) {
    if (job >= p.jobs) {
        return;
    }
{% if which == "weight_grad" %}
    let channel = divide(job, p.parts);
    let part = job - channel * p.parts;
    let source_channel = divide(channel, p.outs);
    {% for tap in range(taps) %}var sum{{ tap }} = 0.0; {% endfor %}

    for (var strip = part; strip < p.images * p.strips * p.columns; strip += p.parts) {
{{ locate("strip") }}
        let plane = outer * p.channels + source_channel;
    {% for r in range(run) %}
        let exists{{ r }} = top + {{ r }}u < p.rows;
        let grad{{ r }} = grad_get(((outer * p.channels * p.outs + channel) * p.rows + min(top + {{ r }}u, p.rows - 1u)) * p.columns + column);
    {% endfor %}
    {% for j in range(across) %}
        {
{{ load_column("plane", "%du" % j) }}
        {% for r, i, offset in links %}
        sum{{ i * across + j }} += {{ "select(0.0, grad%d * seen%d, exists%d)" % (r, offsets.index(offset), r) }};
        {% endfor %}
        }
    {% endfor %}
    }
    {% for tap in range(taps) %}
    out_set((channel * {{ taps }}u + {{ tap }}u) * p.parts + part, sum{{ tap }});
    {% endfor %}
{% else %}
{{ locate("job") }}
    let count = p.channels{{ " * p.outs" if not backward }};
    let channel = outer - divide(outer, count) * count;
    let start = {{ "bias_get(channel)" if "bias" in arrays else "0.0" }};
    {% for r in range(run) %}var sum{{ r }} = start; {% endfor %}

    {% if backward %}
    for (var turn = 0u; turn < p.outs * {{ across }}u; turn++) {
        let plane = outer * p.outs + turn / {{ across }}u;
        let first = (channel * p.outs + turn / {{ across }}u) * {{ taps }}u + turn % {{ across }}u;
    {% else %}
    let plane = divide(outer, p.outs);
    for (var turn = 0u; turn < {{ across }}u; turn++) {
        let first = channel * {{ taps }}u + turn;
    {% endif %}
{{ load_column("plane", "turn %% %du" % across) }}
    {% for i in range(window.size[0]) %}
        let weight{{ i }} = weights_get(first + {{ i * across }}u);
    {% endfor %}
    {% for r, i, offset in links %}
        sum{{ r }} += weight{{ i }} * seen{{ offsets.index(offset) }};
    {% endfor %}
    }
    {% for r in range(run) %}
    if (top + {{ r }}u < {{ own[0] }}) {
        out_set((outer * {{ own[0] }} + top + {{ r }}u) * {{ own[1] }} + column, sum{{ r }});
    }
    {% endfor %}
{% endif %}
}
