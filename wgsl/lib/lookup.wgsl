{# Defines `jump`, how far the indices move the address in the table, and `valid`, which the function `check` decides. #}
{% macro lookup(arrays, indices, wrap, spaces, check="in_bounds") %}
    var jump = 0u;
    var valid = true;
{% for i in range(indices) %}
    let index{{ i }} = {{ index_words(arrays["index%d" % i], spaces | join("_index%d + " % i) ~ "_index%d" % i) }};
    valid &= {{ check }}(index{{ i }}, {{ "-i32(p.axis%d_size)" % i if wrap else "0" }}, p.axis{{ i }}_size);
    jump += (index{{ i }}.x + (index{{ i }}.y & p.axis{{ i }}_size)) * p.axis{{ i }}_stride;
{% endfor %}
{% endmacro %}

{# An index of any integer dtype, as two words. #}
{% macro index_words(array, address) %}
halves({{ "widen" if array.type == "i32" }}({{ array.name }}_get({{ address }})))
{%- endmacro %}
