{# Defines `formula`, which evaluates `body`, the statements and results of a formula of `arity` operands. #}
{% from "lib/runs.wgsl" import define_formula %}
{% include "lib/elements.wgsl" %}
{% if type in ("f32", "c64") %}
{% include "lib/special.wgsl" %}
{% endif %}
{% if type == "c64" %}
{% include "lib/complex.wgsl" %}
{% endif %}


{{ define_formula("formula", arity, body) }}
