{#
Standardises each group of a contiguous (outer, groups, inner) array, then scales and shifts it; or with `grad`, gives
the gradients of that. `lanes` threads share a group. Each weight serves `spread` neighbouring elements.
#}
{% from "lib/lanes.wgsl" import across_lanes %}
{% set width = arrays.x.width %}
{% include "lib/divide.wgsl" %}

{% include "lib/fused.wgsl" if fused is defined else "lib/float.wgsl" %}


fn plus(a: vec2<f32>, b: vec2<f32>) -> vec2<f32> { return a + b; }
{{ across_lanes("first_sum", "vec2<f32>", "plus", lanes, threads) }}
{{ across_lanes("second_sum", "vec2<f32>", "plus", lanes, threads) }}

{# Runs the caller's statements on each run of the group. `sum` collects what they add to `part`, row by row. #}
{% macro each_run(factors) %}
    sum = vec2(0.0);
    for (var row = 0u; row < rows; row++) {
        var part = vec2(0.0);
        for (var i = job % {{ lanes }}u * {{ width }}u; i < p.inner; i += {{ lanes * width }}u) {
            let address = (row * p.groups + group) * p.inner + i;
            let x = x_load(address);
{% if "grad" in arrays %}
            let g = grad_load(address);
{% endif %}
{% for name in factors if name in arrays and varies %}
            let {{ name }} = {{ name }}_load(channel + {{ "i" if arrays[name].width > 1 else "divide(i, p.spread)" }});
{% endfor %}
{{ caller() }}
        }
        sum += part;
    }
{% endmacro %}

{% macro factor(name, e, absent) %}
{{ "%s[%d]" % (name, e % arrays[name].width) if name in arrays else absent }}
{%- endmacro %}

fn kernel(job: u32, thread: u32) {
    let group = job / {{ lanes }}u;
    let rows = select(0u, p.outer, job < p.jobs);
    let leads = job < p.jobs && job % {{ lanes }}u == 0u;
    let channel = (group - divide(group, p.period) * p.period) * divide(p.inner, p.spread);
    let count = f32(p.outer * p.inner);
    var sum: vec2<f32>;
{% for name in ("weight", "bias") if name in arrays and not varies %}
    let {{ name }} = {{ name }}_load(channel);
{% endfor %}
{% if "grad" not in arrays %}
    var mean = 0.0;
    {% if centred %}
        {% call each_run([]) %}
            part.x += {% for e in range(width) %}{{ " + " if e }}x[{{ e }}]{% endfor %};
        {% endcall %}
    mean = div_(first_sum(sum, thread).x, count);
    {% endif %}
    {% call each_run([]) %}
            part.x += {% for e in range(width) %}{{ " + " if e }}(x[{{ e }}] - mean) * (x[{{ e }}] - mean){% endfor %};
    {% endcall %}
    let variance = div_(second_sum(sum, thread).x, count);
    let scale = div_(1.0, sqrt_(variance + p.eps));
    {% call each_run(["weight", "bias"]) %}
            out_store(address, array(
        {% for e in range(width) %}
                (x[{{ e }}] - mean) * scale * {{ factor("weight", e, "1.0") }} + {{ factor("bias", e, "0.0") }},
        {% endfor %}
            ));
    {% endcall %}
    if (leads) {
        means_set(group, mean);
        variances_set(group, variance);
    }
{% else %}
    let own = min(group, p.groups - 1u);
    let mean = {{ "means_get(own)" if centred else "0.0" }};
    let scale = div_(1.0, sqrt_(variances_get(own) + p.eps));
    {# A weight that is the same all over the group moves out of the sums, which are then its gradient and the bias's. #}
    {% call each_run(["weight"]) %}
        {% for e in range(width) %}
            part += g[{{ e }}] * {{ factor("weight", e, "1.0") if varies else "1.0" }} * vec2((x[{{ e }}] - mean) * scale, 1.0);
        {% endfor %}
    {% endcall %}
    let sums = first_sum(sum, thread);
    let slope = div_(sums.x, count);
    let level = {{ "div_(sums.y, count)" if centred else "0.0" }};
    let after = scale * {{ "1.0" if varies else factor("weight", 0, "1.0") }};
    {% call each_run(["weight"]) %}
        {% for e in range(width) %}
            let standard{{ e }} = (x[{{ e }}] - mean) * scale;
        {% endfor %}
            out_store(address, array(
        {% for e in range(width) %}
                (g[{{ e }}] * {{ factor("weight", e, "1.0") if varies else "1.0" }} - level - slope * standard{{ e }}) * after,
        {% endfor %}
            ));
        {% if varies %}
            slopes_store(address, array({% for e in range(width) %}g[{{ e }}] * standard{{ e }}, {% endfor %}));
        {% endif %}
    {% endcall %}
    {% if not varies %}
    if (leads) {
        slopes_set(group, sums.x);
        levels_set(group, sums.y);
    }
    {% endif %}
{% endif %}
}
