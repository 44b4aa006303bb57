{# The loads and stores that the gemm kernels unroll. #}

{#
Defines `{name}_line{i}` for a block of `lines` from `first`, `gap` apart. Lines past `count` repeat the last ones:
their results are never stored.
#}
{% macro block_lines(name, array, along_k, lines, first, count, gap=1) %}
{% set width = 1 if along_k else array.width %}
{% for i in range(0, lines, width) %}
    let {{ name }}_line{{ i }} = {{ array.name }}_line(part.batch, min({{ first }} + {{ i * gap }}u, ({{ count }} - 1u) / {{ width }}u * {{ width }}u));
{% endfor %}
{% endmacro %}

{# Loads those lines at `steps` steps from `first` as `{name}_{line}_{step}`. If `masked`, steps past the end are zero. #}
{% macro load_block(name, array, along_k, lines, steps, first, masked=true, stretch=1) %}
{% set wide, deep = (1, array.width) if along_k else (array.width, 1) %}
{% for j in range(0, steps, deep) %}
    {% for step in range(j, j + deep) %}
        let {{ name }}_more{{ step }} = {{ "%s + %du < part.k_end" % (first, step) if masked else "true" }};
    {% endfor %}
    {% if j % stretch %}
        let {{ name }}_step{{ j }} = {{ name }}_step{{ j - 1 }} + B_NEXT;
    {% else %}
        let {{ name }}_step{{ j }} = {{ array.name }}_step(select(0u, {{ first }} + {{ j }}u, {{ name }}_more{{ j }}));
    {% endif %}
    {% for i in range(0, lines, wide) %}
        let {{ name }}_run{{ i }}_{{ j }} = {{ array.name }}_fetch({{ name }}_line{{ i }}, {{ name }}_step{{ j }});
        {% for e in range(array.width) %}
        let {{ name }}_{{ i + e % wide }}_{{ j + e % deep }} = select(T(0), {{ name }}_run{{ i }}_{{ j }}[{{ e }}], {{ name }}_more{{ j + e % deep }});
        {% endfor %}
    {% endfor %}
{% endfor %}
{% endmacro %}

{#
Like `load_block` for a B that slides. Three taps of a run of pixels are a single window, two pixels longer. The taps are
neighbouring lines if the run lies along the sum, and else neighbouring steps.
#}
{% macro load_windows(width, along_k, lines, steps, first, mirrored) %}
{% for j in range(0, steps, width if along_k else 3) %}
        let more{{ j }} = {{ first }} + {{ j }}u < part.k_end;
        let step{{ j }} = b_step({{ first }} + {{ j if along_k else j + 1 }}u);
    {% for i in range(0, lines, 3 if along_k else width) %}
        let window{{ i }}_{{ j }} = b_window(b_line{{ i + along_k }} + step{{ j }}, more{{ j }});
        {% for e in range(width) %}
            {% for tap in range(3) %}
        let b_{{ i + (tap if along_k else e) }}_{{ j + (e if along_k else tap) }} = window{{ i }}_{{ j }}[{{ e + (2 - tap if mirrored else tap) }}];
            {% endfor %}
        {% endfor %}
    {% endfor %}
{% endfor %}
{% endmacro %}

{# Adds the products of two lists of values to `sum`. Thousands of calls would be slow to compile, hence the operators. #}
{% macro add_products(type, sum, lefts, rights) %}
{% if type == "i64" %}
    {% for a in lefts %}{{ sum }} = add_({{ sum }}, mul_({{ a }}, {{ rights[loop.index0] }})); {% endfor %}
{% else %}
    {{ sum }} += {% for a in lefts %}{{ " + " if not loop.first }}{{ a }} * {{ rights[loop.index0] }}{% endfor %};
{% endif %}
{% endmacro %}

{#
Stores `sum{i}_{j}` at row `m + rows[i]` and column `n + columns[j]`. Each split of the sum has its own
copy of C, and the first adds the bias. `lanes` threads that have the same rows share the loading of it.
#}
{% macro store_block(arrays, width, rows, columns, bias_by_row, lanes=1) %}
    let base = part.split * p.batches * p.m * p.n;
{% for j in range(0, columns | length, width) %}
    let column{{ j }} = base + c_column(min(n + {{ columns[j] }}u, p.n - 1u));
{% endfor %}
{% if "bias" in arrays and bias_by_row and lanes > 1 %}
    {% set share = (rows | length) // lanes %}
    {% for i in range(share) %}
    let own_bias{{ i }} = select(T(0), bias_at(part.batch, m + thread % {{ lanes }}u * {{ share }}u + {{ i }}u, n), part.split == 0u);
    {% endfor %}
    {% for i in rows %}
    let bias{{ i }} = subgroupBroadcast(own_bias{{ i % share }}, {{ i // share }}u);
    {% endfor %}
{% elif "bias" in arrays %}
    {% for offset in (rows if bias_by_row else columns) %}
    let bias{{ loop.index0 }} = select(T(0), bias_at(part.batch, m + {{ offset }}u, n + {{ offset }}u), part.split == 0u);
    {% endfor %}
{% endif %}
{% for row in rows %}
    {% set i = loop.index0 %}
    {% for first in range(0, columns | length, width) %}
    if ((m + {{ row }}u < p.m) & (n + {{ columns[first] }}u < p.n)) {
        c_store(c_row(part.batch, m + {{ row }}u) + column{{ first }}, array(
        {% for j in range(first, first + width) %}
            {{ "add_(sum%d_%d, bias%d)" % (i, j, i if bias_by_row else j) if "bias" in arrays else "sum%d_%d" % (i, j) }},
        {% endfor %}
        ));
    }
    {% endfor %}
{% endfor %}
{% endmacro %}
