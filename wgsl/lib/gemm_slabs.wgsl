{#
For floats on hardware. The workgroup copies a slab of A and of B into workgroup memory, and each thread multiplies its
part of them in registers. With 8 x 8 results a thread, a step is 64 multiply-adds and 4 reads.

- A slab is made of vectors, each four lines at one step, and the steps are written out. So every read is one wide
  instruction at a constant offset, with no arithmetic.
- The next slab is loaded into registers before the steps, which hide its latency.
- A sum's ragged end is its first slab, so the loop masks nothing.
- Loads are coalesced: neighbouring threads take neighbouring steps or lines, whichever way memory runs. Lines that come
  one at a time are dealt out in turn (`spread`), so that each load instruction still covers one stretch of memory.
- No bank conflicts: neighbouring threads read the same vector of A and neighbouring ones of B. Where they write
  different steps, each thread's steps start one vector later than the last thread's.
- The sums, a step's operands and the next slab fit 128 registers, which leaves a Radeon 4 waves a SIMD.
#}
{% from "lib/gemm_blocks.wgsl" import block_lines, load_block, store_block %}
{% set sides = [] %}
{% for name, axis, along_k, own, team in (("a", "m", a_along_k, tile.rows, tile.down), ("b", "n", b_along_k, tile.columns, tile.across)) %}
    {% set vectors = own * team // 4 %}{# in one step of the slab #}
    {% set spread = not along_k and arrays[name].width == 1 %}
    {% set side = namespace(name=name, axis=axis, array=arrays[name], along_k=along_k, own=own, team=team, vectors=vectors,
        steps=vectors * tile.depth // threads, gap=vectors if spread else 1, start=1 if spread else 4, offsets=[]) %}
    {% for i in range(own) %}{{ side.offsets.append(i // 4 * team * side.start + i % 4 * side.gap) or "" }}{% endfor %}
    {{ sides.append(side) or "" }}
var<workgroup> {{ name }}_slab: array<vec4<f32>, {{ vectors * tile.depth + (tile.depth // side.steps if along_k else 0) }}>;
{% endfor %}

{# Loads this thread's four lines of the slab that starts at `first`. #}
{% macro load_slab(first, masked) %}
{% for side in sides %}
{{ load_block(side.name, side.array, side.along_k, 4, side.steps, "%s + %s_turn * %du" % (first, side.name, side.steps), masked, b_stretch if side.name == "b" else 1) }}
    {% for j in range(side.steps) %}
        {{ side.name }}_next{{ j }} = vec4({% for i in range(4) %}{{ side.name }}_{{ i }}_{{ j }}, {% endfor %});
    {% endfor %}
{% endfor %}
{% endmacro %}

fn kernel(group: u32, thread: u32) {
    let part = part_of(group);
    let a_own = thread / {{ tile.across }}u;
    let b_own = thread % {{ tile.across }}u;
{% for side in sides %}
    {% set name, turns = side.name, tile.depth // side.steps %}
    let {{ name }}_vector = thread {{ "/ %d" % turns if side.along_k else "%% %d" % side.vectors }}u;
    let {{ name }}_turn = thread {{ "%% %d" % turns if side.along_k else "/ %d" % side.vectors }}u;
    let {{ name }}_place = {{ name }}_turn * {{ side.steps * side.vectors + side.along_k }}u + {{ name }}_vector;
{{ block_lines(name, side.array, side.along_k, 4, "part.%s + %s_vector * %du" % (side.axis, name, side.start), "p." ~ side.axis, side.gap) }}
    {% for j in range(side.steps) %}var {{ name }}_next{{ j }}: vec4<f32>; {% endfor %}

{% endfor %}
{% for i in range(tile.rows) %}
    {% for j in range(tile.columns // 4) %}var sums{{ i }}_{{ j }} = vec4(0.0); {% endfor %}

{% endfor %}
    let slabs = (max(part.k_end, part.k) - part.k + {{ tile.depth - 1 }}u) / {{ tile.depth }}u;
    if (slabs > 0u) {
{{ load_slab("part.k + (slabs - 1u) * %du" % tile.depth, true) }}
    }
    for (var slab = 0u; slab < slabs; slab++) {
{% for side in sides %}
    {% for j in range(side.steps) %}
        {{ side.name }}_slab[{{ side.name }}_place + {{ j * side.vectors }}u] = {{ side.name }}_next{{ j }};
    {% endfor %}
{% endfor %}
        workgroupBarrier();
        if (slab + 1u < slabs) {
{{ load_slab("part.k + slab * %du" % tile.depth, false) }}
        }
{% for step in range(tile.depth) %}
        {
    {% for side in sides %}
        {% for i in range(side.own // 4) %}
        let {{ side.name }}{{ i }} = {{ side.name }}_slab[{{ side.name }}_own + {{ step * side.vectors + side.along_k * (step // side.steps) + i * side.team }}u];
        {% endfor %}
    {% endfor %}
    {% for i in range(tile.rows) %}
        {% for j in range(tile.columns // 4) %}sums{{ i }}_{{ j }} += a{{ i // 4 }}[{{ i % 4 }}] * b{{ j }}; {% endfor %}

    {% endfor %}
        }
{% endfor %}
        workgroupBarrier();
    }
{% for i in range(tile.rows) %}
    {% for j in range(tile.columns) %}let sum{{ i }}_{{ j }} = sums{{ i }}_{{ j // 4 }}[{{ j % 4 }}]; {% endfor %}

{% endfor %}
    let m = part.m + a_own * {{ sides[0].start }}u;
    let n = part.n + b_own * {{ sides[1].start }}u;
{{ store_block(arrays, width, sides[0].offsets, sides[1].offsets, bias_by_row) }}
}
