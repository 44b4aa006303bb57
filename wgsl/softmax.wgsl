{# softmax or log_softmax of `x`; with `grad`, the gradient, and `x` is the result. `lanes` threads share a row. #}
{% from "lib/lanes.wgsl" import across_lanes %}
{% set width = arrays.x.width %}
{% include "lib/float.wgsl" %}


fn plus(a: f32, b: f32) -> f32 { return a + b; }
{{ across_lanes("row_sum", "f32", "plus", lanes, threads) }}
{{ across_lanes("row_max", "f32", "max_", lanes, threads) }}

{% macro each_run() %}
    for (var i = job % {{ lanes }}u * {{ width }}u; i < end; i += {{ lanes * width }}u) {
        let address = start + i * p.inner;
        let x = x_load(address);
{% if "grad" in arrays %}
        let g = grad_load(address);
{% endif %}
{{ caller() }}
    }
{% endmacro %}

fn kernel(job: u32, thread: u32) {
    let row = job / {{ lanes }}u;
    let start = row / p.inner * p.length * p.inner + row % p.inner;
    let end = select(0u, p.length, job < p.jobs);
    var total = 0.0;
{% if "grad" in arrays %}
    {% call each_run() %}
        total += {% for e in range(width) %}{{ " + " if e }}g[{{ e }}]{{ " * x[%d]" % e if not log }}{% endfor %};
    {% endcall %}
    total = row_sum(total, thread);
    {% set result = "g[E] - exp_(x[E]) * total" if log else "x[E] * (g[E] - total)" %}
{% else %}
    var peak = from_bits(INF | SIGN);
    {% call each_run() %}
        {% for e in range(width) %}
        peak = max_(peak, x[{{ e }}]);
        {% endfor %}
    {% endcall %}
    peak = row_max(peak, thread);
    {% call each_run() %}
        total += {% for e in range(width) %}{{ " + " if e }}exp_(x[{{ e }}] - peak){% endfor %};
    {% endcall %}
    total = {{ "log_(" if log else "div_(1.0, " }}row_sum(total, thread));
    {% set result = "(x[E] - peak) - total" if log else "exp_(x[E] - peak) * total" %}
{% endif %}
{% call each_run() %}
        out_store(address, array({% for e in range(width) %}{{ result | replace("E", e) }}, {% endfor %}));
{% endcall %}
}
