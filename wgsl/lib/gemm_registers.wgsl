{#
For software adapters, where loads and barriers are slow and arithmetic is cheap. A workgroup is one
subgroup. Its lanes work on the same rows and different columns, so each loads a share of A's rows and
passes them to the others in registers. With one lane, it also serves integers on hardware.
#}
{% from "lib/gemm_blocks.wgsl" import add_products, block_lines, load_block, load_windows, store_block %}
{% set lanes = tile.lanes %}
{% set share = tile.rows // lanes %}
fn kernel(group: u32, thread: u32) {
    let part = part_of(group);
    let m = part.m;
    let n = part.n + thread * {{ tile.columns }}u;
{{ block_lines("a", arrays.a, a_along_k, share, "m + thread %% %du * %du" % (lanes, share), "p.m") }}
{{ block_lines("b", arrays.b, b_along_k, tile.columns, "n", "p.n") }}
{% for i in range(tile.rows) %}
    {% for j in range(tile.columns) %}var sum{{ i }}_{{ j }} = T(0); {% endfor %}

{% endfor %}
    for (var k = part.k; k < part.k_end; k += {{ tile.depth }}u) {
{{ load_block("a", arrays.a, a_along_k, share, tile.depth, "k") }}
{% if b_slides %}
{{ load_windows(arrays.b.width, b_along_k, tile.columns, tile.depth, "k", b_mirrored) }}
{% else %}
{{ load_block("b", arrays.b, b_along_k, tile.columns, tile.depth, "k", stretch=b_stretch) }}
{% endif %}
{% for i in range(tile.rows) %}
    {% for step in range(tile.depth) %}
        {% set own = "a_%d_%d" % (i % share, step) %}
        let row{{ i }}_{{ step }} = {{ "subgroupBroadcast(%s, %du)" % (own, i // share) if lanes > 1 else own }};
    {% endfor %}
    {% for j in range(tile.columns) %}
{{ add_products(type, "sum%d_%d" % (i, j), numbered("row%d_" % i, tile.depth), numbered("b_%d_" % j, tile.depth)) }}
    {% endfor %}
{% endfor %}
    }
{{ store_block(arrays, width, range(tile.rows), range(tile.columns), bias_by_row, lanes) }}
}
