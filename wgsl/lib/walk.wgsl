{#
Turns a row-major `index` into a space (see `Space` in plan.py) into each operand's address:
`{space}_{operand}`. The caller needs lib/divide.wgsl.
#}
{% macro walk(spaces, space, index) %}
{% set rank, operands = dict(spaces)[space] %}
    let {{ space }}_rest{{ rank - 1 }} = {{ index }};
{% for dim in range(rank - 1, 0, -1) %}
    let {{ space }}_rest{{ dim - 1 }} = divide({{ space }}_rest{{ dim }}, p.{{ space }}_size{{ dim }});
    let {{ space }}_i{{ dim }} = {{ space }}_rest{{ dim }} - {{ space }}_rest{{ dim - 1 }} * p.{{ space }}_size{{ dim }};
{% endfor %}
{% for operand in operands %}
    let {{ space }}_{{ operand }} = {{ space }}_rest0 * p.{{ space }}_{{ operand }}0
        {%- for dim in range(1, rank) %} + {{ space }}_i{{ dim }} * p.{{ space }}_{{ operand }}{{ dim }}{% endfor %};
{% endfor %}
{% endmacro %}
