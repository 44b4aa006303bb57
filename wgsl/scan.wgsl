{#
Running totals within one chunk by one thread, starting from the `carry` of the chunks before it. Neighbouring threads
take neighbouring columns. A wide load holds `columns` of them, or else as many steps along the row.
#}
{% from "lib/arrays.wgsl" import to_type %}
{% set type, width = arrays.out.type, arrays.x.width %}
{% include "lib/elements.wgsl" %}


fn kernel(job: u32, thread: u32) {
    if (job >= p.jobs) {
        return;
    }
    let own = job * {{ columns }}u;
    let chunk = own / p.inner % p.chunks;
    let row = own / p.inner / p.chunks * p.length * p.inner + own % p.inner;
    var totals = array({% for _ in range(columns) %}number({{ 0 if op == "sum" else 1 }}), {% endfor %});
{% if "carry" in arrays %}
    if (chunk > 0u) {
        totals = carry_load(own - p.inner);
    }
{% endif %}
    for (var i = chunk * p.chunk; i < min((chunk + 1u) * p.chunk, p.length); i += {{ width // columns }}u) {
        let values = x_load(row + i * p.inner);
{% for e in range(width) %}
        let total{{ e }} = {{ "add_" if op == "sum" else "mul_" }}(totals[{{ e % columns }}], {{ to_type(type, arrays.x) }}(values[{{ e }}]));
        totals[{{ e % columns }}] = total{{ e }};
{% endfor %}
{% if not totals_only %}
        out_store(row + i * p.inner, array({{ numbered("total", width) | join(", ") }}));
{% endif %}
    }
{% if totals_only %}
    out_store(own, totals);
{% endif %}
}
