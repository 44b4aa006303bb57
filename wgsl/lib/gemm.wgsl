{#
C = A B + bias, for any problem that can say where the elements are. A line is a row of A or a column of B,
and a step is a position in the sum. The problem defines, for `a` and likewise for `b`:

    a_line(batch, line) -> Place        a_step(k) -> Place
    a_fetch(line: Place, step: Place) -> array<T, width>

and `c_row(batch, m)` and `c_column(n)`, whose sum is an address in C, and `bias_at(batch, m, n)`.
`enter(batch)` runs before any of those, and returns the number of steps.
If `b_stretch` is above 1, each aligned group of that many steps of B lies `B_NEXT` apart.
If `b_slides`, `b_window(place, wanted)` replaces `b_fetch`: a run, with a neighbour at each end.
With an epilogue there is no C: a formula takes each run of results, whose address is its index.
#}
{% set type = arrays.a.type %}
alias Place = vec3<u32>;  // an address, then any coordinates that the problem needs

{% if "c" not in arrays %}
    {% from "lib/runs.wgsl" import evaluate_run %}
    {% from "lib/walk.wgsl" import walk %}
    {% include "lib/formula.wgsl" %}


fn c_store(index: u32, passed: array<T, {{ width }}>) {
{{ walk(spaces, "space", "index") }}
{{ evaluate_run(arrays, type, width, sources, targets) }}
}
{% else %}
    {% include "lib/elements.wgsl" %}
{% endif %}

{% include "lib/gemm_%s.wgsl" % tile.kernel %}


struct Part {
    batch: u32,
    split: u32,
    m: u32,  // the first row and column of the workgroup's tile
    n: u32,
    k: u32,  // the steps that it sums
    k_end: u32,
}

fn part_of(group: u32) -> Part {
    let row = divide(group, p.tiles_n);
    let matrix = divide(row, p.tiles_m);
    let split = divide(matrix, p.batches);
    let batch = matrix - split * p.batches;
    return Part(
        batch,
        split,
        (row - matrix * p.tiles_m) * {{ tile.rows * tile.down }}u,
        (group - row * p.tiles_n) * {{ tile.columns * tile.across }}u,
        split * p.chunk,
        min((split + 1u) * p.chunk, enter(batch)),
    );
}
