{# Defines `formula`, which evaluates `body`, the statements and results of a formula of `arity` operands. #}
{% include "lib/elements.wgsl" %}
{% if type == "f32" %}
{% include "lib/special.wgsl" %}
{% endif %}


fn formula({% for i in range(arity) %}in{{ i }}: T, {% endfor %}) -> array<T, {{ body[1] | length }}> {
{% for statement in body[0] %}
    {{ statement }}
{% endfor %}
    return array({{ body[1] | join(", ") }});
}
