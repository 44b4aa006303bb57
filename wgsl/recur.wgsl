{#
Time steps of a recurrent layer, or with `shares0` their gradients. A workgroup runs one sequence from end to end, so
steps are separated by barriers and not by launches. A thread has one hidden unit, and keeps its carried state in a
register. What the threads exchange lies in workgroup memory, where they all read one word at a time, which is a
broadcast. The weights come from the cache, and four terms a turn keep several loads in flight.
#}
{% include "lib/formula.wgsl" %}

{% set backward = "shares0" in arrays %}
var<workgroup> passed: array<f32, {{ threads * (gates if backward else 1) }}>;

{# Runs the caller's statements for each hidden unit. #}
{% macro each_unit() %}
        var k = 0u;
        for (; k + 4u <= p.size; k += 4u) {
{% for e in range(4) %}
{{ caller("(k + %du)" % e) }}
{% endfor %}
        }
        for (; k < p.size; k++) {
{{ caller("k") }}
        }
{% endmacro %}

{% macro given(name, address) %}{{ "%s_get(%s)" % (name, address) if name in arrays else "0.0" }}{% endmacro %}

fn row_of(step: u32, sequence: u32) -> u32 { return select(step, p.steps - 1u - step, p.reverse != 0u) * p.batch + sequence; }

fn kernel(sequence: u32, thread: u32) {
    let unit = min(thread, p.size - 1u);  // spare threads repeat the last unit, and store nothing
    let stores = thread < p.size;
    let own = sequence * p.size + unit;
{% if not backward %}
    var hidden = hidden_get(own);
    var carried = carried_get(own);
    for (var step = 0u; step < p.steps; step++) {
        workgroupBarrier();
        passed[thread] = hidden;
        workgroupBarrier();
    {% for g in range(gates) %}
        var share{{ g }} = {{ given("bias", "%du * p.size + unit" % g) }};
    {% endfor %}
    {% call(k) each_unit() %}
        {% for g in range(gates) %}
            share{{ g }} += passed[{{ k }}] * weight_get(({{ g }}u * p.size + unit) * p.line + {{ k }} * p.step);
        {% endfor %}
    {% endcall %}
        let row = row_of(step, sequence);
        let at = row * {{ gates }}u * p.size + unit;
        let next = formula(
            {% for g in range(gates) %}projected_get(at + {{ g }}u * p.size), {% endfor %}
            {% for g in range(gates) %}share{{ g }}, {% endfor %}carried,
        );
    {% if "earlier" in arrays %}
        if (stores) {
            earlier_set(row * p.size + unit, hidden);
        }
    {% endif %}
        hidden = next[0];
        carried = next[1];
        if (stores) {
    {% for g in range(gates) %}
            recurrent_set(at + {{ g }}u * p.size, share{{ g }});
    {% endfor %}
            output_set(row * p.size + unit, hidden);
            if (step + 1u < p.steps) {
                carries_set(step * p.batch * p.size + own, carried);
            }
        }
    }
    if (stores) {
        last_set(own, carried);
    }
{% else %}
    {% set shares = 2 if "shares1" in arrays else 1 %}
    var grad_hidden = {{ given("grad_hidden", "own") }};
    var grad_carried = {{ given("grad_carried", "own") }};
    for (var left = p.steps; left > 0u; left--) {
        let row = row_of(left - 1u, sequence);
        let at = row * {{ gates }}u * p.size + unit;
        var before = carried_get(own);
        if (left > 1u) {
            before = carries_get((left - 2u) * p.batch * p.size + own);
        }
        let grads = formula(
            {{ given("grad_output", "row * p.size + unit") }}, grad_hidden, grad_carried,
    {% for name in ("projected", "recurrent") %}
            {% for g in range(gates) %}{{ name }}_get(at + {{ g }}u * p.size), {% endfor %}

    {% endfor %}
            before,
        );
        grad_carried = grads[{{ shares * gates }}];
        workgroupBarrier();
    {% for g in range(gates) %}
        passed[{{ g * threads }}u + thread] = grads[{{ (shares - 1) * gates + g }}];
    {% endfor %}
        workgroupBarrier();
        if (stores) {
    {% for i in range(shares * gates) %}
            shares{{ i // gates }}_set(at + {{ i % gates }}u * p.size, grads[{{ i }}]);
    {% endfor %}
        }
        grad_hidden = 0.0;
    {% call(k) each_unit() %}
            grad_hidden += {% for g in range(gates) %}{{ " + " if g }}passed[{{ g * threads }}u + {{ k }}] * weight_get(({{ g }}u * p.size + {{ k }}) * p.line + unit){% endfor %};
    {% endcall %}
    }
    if (stores) {
        grad_first_hidden_set(own, grad_hidden);
        grad_first_carried_set(own, grad_carried);
    }
{% endif %}
}
