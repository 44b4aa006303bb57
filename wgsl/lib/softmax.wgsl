{#
Element `e` of a run of results, from `x`, and from `g` in a `gradient`. `total` is the row's sum in a gradient, and
otherwise the reciprocal or the logarithm of its sum of powers.
#}
{% macro result(log, gradient, e, peak, total) %}
{% if gradient and log %}g[{{ e }}] - exp_(x[{{ e }}]) * {{ total }}
{%- elif gradient %}x[{{ e }}] * (g[{{ e }}] - {{ total }})
{%- elif log %}(x[{{ e }}] - {{ peak }}) - {{ total }}
{%- else %}exp_(x[{{ e }}] - {{ peak }}) * {{ total }}
{%- endif %}
{% endmacro %}
