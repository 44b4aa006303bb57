{# Defines `jump`, how far the indices move the address in the table, and `valid`. #}
{% from "lib/arrays.wgsl" import to_type %}
{% macro lookup(arrays, limits, indices, wrap, spaces) %}
    var jump = 0u;
    var valid = true;
{% for i in range(indices) %}
    let index{{ i }} = {{ to_type("i64" if limits.int64 else "i32", arrays["index%d" % i]) }}(index{{ i }}_get({% for space in spaces %}{{ " + " if not loop.first }}{{ space }}_index{{ i }}{% endfor %}));
    valid &= in_bounds(index{{ i }}, {{ "-Index(p.axis%d_size)" % i if wrap else "Index(0)" }}, p.axis{{ i }}_size);
    jump += (u32(i32(index{{ i }})) + select(0u, p.axis{{ i }}_size, index{{ i }} < Index(0))) * p.axis{{ i }}_stride;
{% endfor %}
{% endmacro %}
