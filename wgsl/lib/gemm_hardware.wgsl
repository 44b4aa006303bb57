{#
For hardware. The workgroup copies a slab of A and of B into workgroup memory in blocks of four elements,
and each thread multiplies its part of them in registers. A thread's rows and columns come in groups of
four, spread over the tile so that neighbouring threads read neighbouring words.
#}
{% from "lib/gemm_blocks.wgsl" import add_products, block_lines, load_block, store_block %}
{% set sides = [
    (arrays.a, a_along_k, tile.rows * tile.down, "m"),
    (arrays.b, b_along_k, tile.columns * tile.across, "n"),
] %}
{% set rows, columns = [], [] %}
{% for i in range(tile.rows) %}{{ rows.append(i // 4 * 4 * tile.down + i % 4) or "" }}{% endfor %}
{% for j in range(tile.columns) %}{{ columns.append(j // 4 * 4 * tile.across + j % 4) or "" }}{% endfor %}

{% for array, _, lines, _ in sides %}
{# Four spare words a step keep the copies of a row out of one memory bank. #}
var<workgroup> {{ array.name }}_slab: array<array<T, {{ lines + 4 }}>, {{ tile.depth }}>;
{% endfor %}

fn kernel(group: u32, thread: u32) {
    let part = part_of(group);
    let row = thread / {{ tile.across }}u * 4u;
    let column = thread % {{ tile.across }}u * 4u;
{% for array, along_k, lines, axis in sides %}
    {% for turn in range(lines * tile.depth // 4 // threads) %}
        {% set name, block = array.name ~ turn, "(thread + %du)" % (turn * threads) %}
        {% if along_k %}
    let {{ name }}_at = vec2({{ block }} / {{ tile.depth // 4 }}u, {{ block }} % {{ tile.depth // 4 }}u * 4u);
        {% else %}
    let {{ name }}_at = vec2({{ block }} % {{ lines // 4 }}u * 4u, {{ block }} / {{ lines // 4 }}u);
        {% endif %}
{{ block_lines(name, array, along_k, 1 if along_k else 4, "part.%s + %s_at.x" % (axis, name), "p." ~ axis) }}
    {% endfor %}
{% endfor %}
{% for i in range(tile.rows) %}
    {% for j in range(tile.columns) %}var sum{{ i }}_{{ j }} = T(0); {% endfor %}

{% endfor %}
    for (var k = part.k; k < part.k_end; k += {{ tile.depth }}u) {
{% for array, along_k, lines, _ in sides %}
    {% for turn in range(lines * tile.depth // 4 // threads) %}
        {% set name = array.name ~ turn %}
        {% set wide, deep = (1, 4) if along_k else (4, 1) %}
{{ load_block(name, array, along_k, wide, deep, "k + %s_at.y" % name) }}
        {% for e in range(4) %}
        {{ array.name }}_slab[{{ name }}_at.y + {{ e % deep }}u][{{ name }}_at.x + {{ e % wide }}u] = {{ name }}_{{ e % wide }}_{{ e % deep }};
        {% endfor %}
    {% endfor %}
{% endfor %}
        workgroupBarrier();
        for (var step = 0u; step < {{ tile.depth }}u; step++) {
{% for offset in rows %}
            let a{{ loop.index0 }} = a_slab[step][row + {{ offset }}u];
{% endfor %}
{% for offset in columns %}
            let b{{ loop.index0 }} = b_slab[step][column + {{ offset }}u];
{% endfor %}
{% for i in range(tile.rows) %}
            {% for j in range(tile.columns) %}{{ add_products(type, "sum%d_%d" % (i, j), ["a%d" % i], ["b%d" % j]) }}{% endfor %}

{% endfor %}
        }
        workgroupBarrier();
    }
    let m = part.m + row;
    let n = part.n + column;
{{ store_block(arrays, width, rows, columns, bias_by_row) }}
}
