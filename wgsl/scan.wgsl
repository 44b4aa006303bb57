{# Running totals within one chunk, starting from the `carry` of the chunks before it. #}
{% from "lib/arrays.wgsl" import to_type %}
{% set type = arrays.out.type %}
{% include "lib/elements.wgsl" %}


fn kernel(job: u32, thread: u32) {
    if (job >= p.jobs) {
        return;
    }
    let chunk = job / p.inner % p.chunks;
    let row = job / p.inner / p.chunks * p.length * p.inner + job % p.inner;
    var total = number({{ 0 if op == "sum" else 1 }});
{% if "carry" in arrays %}
    if (chunk > 0u) {
        total = carry_get(job - p.inner);
    }
{% endif %}
    for (var i = chunk * p.chunk; i < min((chunk + 1u) * p.chunk, p.length); i++) {
        total = {{ "add_" if op == "sum" else "mul_" }}(total, {{ to_type(type, arrays.x) }}(x_get(row + i * p.inner)));
{% if not totals_only %}
        out_set(row + i * p.inner, total);
{% endif %}
    }
{% if totals_only %}
    out_set(job, total);
{% endif %}
}
