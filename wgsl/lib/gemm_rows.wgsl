{#
For a few rows of floats on hardware, as when a model generates text. Each element of B is used once or a few times, so
memory is the bound, and the aim is many coalesced loads in flight. They go straight to registers.

A thread has four columns. `tile.deep` threads share their sums, and neighbouring threads run the way that B's memory does.
#}
{% from "lib/gemm_blocks.wgsl" import add_products, block_lines, load_block, store_block %}
{% set gap = 1 if b_along_k else tile.across %}{# between the threads that share a sum #}
var<workgroup> shares: array<vec4<f32>, {{ threads }}>;

fn kernel(group: u32, thread: u32) {
    let part = part_of(group);
    let turn = thread / {{ gap }}u % {{ tile.deep }}u;
    let m = part.m;
    let n = part.n + thread {{ "/ %d" % tile.deep if b_along_k else "%% %d" % tile.across }}u * 4u;
{{ block_lines("a", arrays.a, a_along_k, tile.rows, "m", "p.m") }}
{{ block_lines("b", arrays.b, b_along_k, 4, "n", "p.n") }}
{% for i in range(tile.rows) %}
    {% for j in range(4) %}var sum{{ i }}_{{ j }} = 0.0; {% endfor %}

{% endfor %}
    for (var k = part.k + turn * {{ tile.depth }}u; k < part.k_end; k += {{ tile.deep * tile.depth }}u) {
{{ load_block("b", arrays.b, b_along_k, 4, tile.depth, "k") }}
{{ load_block("a", arrays.a, a_along_k, tile.rows, tile.depth, "k") }}
{% for i in range(tile.rows) %}
    {% for j in range(4) %}
{{ add_products(type, "sum%d_%d" % (i, j), numbered("a_%d_" % i, tile.depth), numbered("b_%d_" % j, tile.depth)) }}
    {% endfor %}
{% endfor %}
    }
{% for i in range(tile.rows) %}
    shares[thread] = vec4({{ numbered("sum%d_" % i, 4) | join(", ") }});
    workgroupBarrier();
    if (turn == 0u) {
        var total = vec4(0.0);
        for (var other = 0u; other < {{ tile.deep }}u; other++) {
            total += shares[thread + other * {{ gap }}u];
        }
        {% for j in range(4) %}sum{{ i }}_{{ j }} = total[{{ j }}]; {% endfor %}

    }
    workgroupBarrier();
{% endfor %}
    if (turn == 0u) {
{{ store_block(arrays, width, range(tile.rows), range(4), bias_by_row) }}
    }
}
