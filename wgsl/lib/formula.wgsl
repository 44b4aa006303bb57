{# Defines `formula`, which evaluates `body`, the statements and results of a formula of `arity` operands. #}
{% from "lib/runs.wgsl" import define_formula %}
{% include "lib/elements.wgsl" %}
{% if type == "f32" %}
{% include "lib/special.wgsl" %}
{% endif %}


{{ define_formula("formula", arity, body) }}
