{# Defines `fold(a, b)`, by which a scatter with this `op` brings a run of later values `b` into the table's `a`. #}
{% from "lib/arrays.wgsl" import stored %}
{% set table = arrays.table %}
{% set type = table.type %}
{% include "lib/elements.wgsl" %}

alias Run = array<{{ type }}, {{ table.width }}>;

fn fold(a: Run, b: Run) -> Run {
{% if op == "assign" %}
    return b;
{% else %}
    return array(
    {% for e in range(table.width) %}
        {{ stored("%s_(a[%d], b[%d])" % ("add" if op == "sum" else op, e, e), type, table) }},
    {% endfor %}
    );
{% endif %}
}

fn fold_into(address: u32, values: Run) {
    table_store(address, {{ "values" if op == "assign" else "fold(table_load(address), values)" }});
}
