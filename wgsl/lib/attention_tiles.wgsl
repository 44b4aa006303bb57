{#
For hardware: flash attention. A workgroup of `down` x `across` threads owns 4 x `down` rows, and walks 4 x `across`
others at a time. Each turn is two or three small matrix products, with 4 x 4 scores a thread in between.

- Both operands of a product pass through workgroup memory in slabs of vectors, read at constant offsets, and the next
  slab is loaded meanwhile. So registers hold no whole row, and any width fits the 16 KiB of the smallest GPUs.
- A thread's rows and columns are dealt out in turn, so neighbouring threads load, store and read neighbouring vectors:
  memory is coalesced, and the banks do not conflict. For the writes, a slab's four planes are two vectors out of step.
- The threads of a row meet once a turn, for its highest score. They use workgroup memory, as subgroups vary in size.
- The built-in `exp` serves: its error grows only where the weight shrinks.
#}
{% set owned, walked = 4 * down, 4 * across %}
{% set plane = owned + walked + 2 %}
{% set vectors = ([widths[results[0]], widths[results[-1]]] | max + 3) // 4 %}{# in the widest row of a result #}
{% set depth = 16 if vectors <= 16 else 8 %}{# rows in a slab of the second kind #}
var<workgroup> slab: array<vec4<f32>, {{ [4 * plane, depth * vectors, threads] | max }}>;
var<workgroup> weights: array<vec4<f32>, {{ down * walked }}>;  // each is a thread's four rows, for one other row

{% for name, merge in (("row_max", "max(merged, found)"), ("row_sum", "merged + found")) %}
fn {{ name }}(value: vec4<f32>, thread: u32) -> vec4<f32> {
    workgroupBarrier();
    slab[thread] = value;
    workgroupBarrier();
    var merged = slab[thread / {{ across }}u * {{ across }}u];
    for (var x = 1u; x < {{ across }}u; x++) {
        let found = slab[thread / {{ across }}u * {{ across }}u + x];
        merged = {{ merge }};
    }
    return merged;
}
{% endfor %}

{# Runs the caller's statements for each `step`. Writing them out is faster, but takes longer to compile. #}
{% macro each_step(count) %}
{% for step in range(count if unrolled else 0) %}
        {
        const step = {{ step }}u;
{{ caller() }}
        }
{% else %}
        for (var step = 0u; step < {{ count }}u; step++) {
{{ caller() }}
        }
{% endfor %}
{% endmacro %}

{#
Runs the caller's statements on each of `count` slabs. A copy is how many vectors it has, the load of vector `v` of slab
`n`, and its place.
#}
{% macro each_slab(count, copies) %}
    {
{% set loads = [] %}
{% for size, load, place in copies %}
    {% for first in range(0, size, threads) %}
        {% set v = "thread + %du" % first if first + threads <= size else "(thread + %du) %% %du" % (first, size) %}
        {{ loads.append((v, load, place, first + threads > size and size - first)) or "" }}
    {% endfor %}
{% endfor %}
{% for v, load, _, _ in loads %}
    var next{{ loop.index0 }}: vec4<f32>;
    { let v = {{ v }}; let n = 0u; next{{ loop.index0 }} = {{ load }}; }
{% endfor %}
    for (var turn = 0u; turn < {{ count }}; turn++) {
        workgroupBarrier();
{% for v, _, place, last in loads %}
        {{ "if (thread < %du) " % last if last }}{ let v = {{ v }}; slab[{{ place }}] = next{{ loop.index0 }}; }
{% endfor %}
        workgroupBarrier();
        if (turn + 1u < {{ count }}) {
{% for v, load, _, _ in loads %}
            { let v = {{ v }}; let n = turn + 1u; next{{ loop.index0 }} = {{ load }}; }
{% endfor %}
        }
{{ caller() }}
    }
    }
{% endmacro %}

{# Defines `{name}{j}`: the dot products of the thread's four rows of `mine` with its row `j` of `theirs`. #}
{% macro dot_products(name, mine, theirs) %}
    {% for j in range(4) %}var {{ name }}{{ j }} = vec4(0.0); {% endfor %}

{% call each_slab("%du" % ((widths[mine] + 15) // 16), [
    (4 * owned, "%s_vector(min(part.first + v / 4u, %s - 1u), n * 16u + v %% 4u * 4u)" % (mine, own), "v %% 4u * %du + v / 4u" % plane),
    (4 * walked, "%s_vector(min(at + v / 4u, end - 1u), n * 16u + v %% 4u * 4u)" % theirs, "v %% 4u * %du + v / 4u + %du" % (plane, owned)),
]) %}
    {% call each_step([(widths[mine] + 3) // 4, 4] | min) %}
        {% for i in range(4) %}
        let a{{ i }} = slab[y + step * {{ plane }}u + {{ i * down }}u];
        {% endfor %}
        {% for j in range(4) %}
        let b{{ j }} = slab[x + step * {{ plane }}u + {{ owned + j * across }}u];
        {{ name }}{{ j }} = {{ name }}{{ j }}{% for e in "xyzw" %} + vec4(a0.{{ e }}, a1.{{ e }}, a2.{{ e }}, a3.{{ e }}) * b{{ j }}.{{ e }}{% endfor %};
        {% endfor %}
    {% endcall %}
{% endcall %}
{% endmacro %}

{% macro columns(name) %}{{ (widths[name] + 4 * across - 1) // (4 * across) }}{% endmacro %}

{# Adds the rows of `source`, weighted by `{factors}{j}`, to the thread's part of a result. #}
{% macro accumulate(name, factors, source) %}
{% set length = (widths[name] + 3) // 4 %}
    workgroupBarrier();
{% for j in range(4) %}
    weights[y * {{ walked }}u + x + {{ j * across }}u] = {{ factors }}{{ j }};
{% endfor %}
{% call each_slab("min((end - at + %du) / %du, %du)" % (depth - 1, depth, walked // depth), [
    (depth * length, "%s_vector(min(at + n * %du + v / %du, end - 1u), v %% %du * 4u)" % (source, depth, length, length), "v"),
]) %}
    {% call each_step(depth) %}
        let w = weights[y * {{ walked }}u + turn * {{ depth }}u + step];
        {% for c in range(columns(name) | int) %}
        let b{{ c }} = slab[{{ "x" if (c + 1) * across <= length else "min(x, %du)" % (length - 1 - c * across) }} + step * {{ length }}u + {{ c * across }}u];
        {% for i in range(4) %}{{ name }}{{ i }}_{{ c }} += w[{{ i }}] * b{{ c }}; {% endfor %}

        {% endfor %}
    {% endcall %}
{% endcall %}
{% endmacro %}

{# A vector of the caller's expression for each of the thread's rows, with the other row `j`. #}
{% macro for_rows(j) %}
vec4({% for i in range(4) %}{{ caller(i, *(("other%d" % j, "rows[%d]" % i) if by_key else ("rows[%d]" % i, "other%d" % j))) | trim }}, {% endfor %})
{%- endmacro %}

fn kernel(group: u32, thread: u32) {
    enter(group, {{ owned }}u);
    let x = thread % {{ across }}u;
    let y = thread / {{ across }}u;
    let unclamped = part.first + y + vec4(0u, 1u, 2u, 3u) * {{ down }}u;
    let rows = min(unclamped, vec4({{ own }} - 1u));
    let exists = rows == unclamped;
    let end = part.end;
{% for name in results %}
    {% for i in range(4) %}
        {% for c in range(columns(name) | int) %}var {{ name }}{{ i }}_{{ c }} = vec4(0.0); {% endfor %}

    {% endfor %}
{% endfor %}
{% if forward %}
    var peak = vec4(LOWEST);
    var divisor = vec4(0.0);  // this thread's share
{% elif not by_key %}
    var pulls = vec4(0.0);
    for (var at = 4u * x; at < {{ widths.out }}u; at += {{ 4 * across }}u) {
        pulls += vec4({% for i in range(4) %}total(grad_vector(rows[{{ i }}], at) * out_vector(rows[{{ i }}], at)), {% endfor %});
    }
    let level = row_sum(pulls, thread);
    {% for i in range(4) %}
    let summary{{ i }} = summary_load(summary_place(rows[{{ i }}]));
    if (exists[{{ i }}] & (x == 0u) & (part.split == 0u)) {
        full_summary_store(summary_place(rows[{{ i }}]), array(summary{{ i }}[0], summary{{ i }}[1], level[{{ i }}], 0.0));
    }
    {% endfor %}
    let peak = vec4(summary0[0], summary1[0], summary2[0], summary3[0]);
    let inverse = vec4(summary0[1], summary1[1], summary2[1], summary3[1]);
{% endif %}
    for (var at = part.start; at < end; at += {{ walked }}u) {
{{ dot_products("score", *(("key", "query") if by_key else ("query", "key"))) }}
{% if not forward and results != ["d_value"] %}
{{ dot_products("slope", *(("value", "grad") if by_key else ("grad", "value"))) }}
{% endif %}
{% for j in range(4) %}
        let other{{ j }} = min(at + x + {{ j * across }}u, end - 1u);
        score{{ j }} = {% call(i, query, key) for_rows(j) %}score_of(score{{ j }}[{{ i }}], {{ query }}, {{ key }}, at + x + {{ j * across }}u < end){% endcall %};
{% endfor %}
{% if forward %}
        // A new highest score shrinks all that came before it.
        let higher = max(peak, row_max(max(max(score0, score1), max(score2, score3)), thread));
        let shrink = exp(peak - higher);
        peak = higher;
        divisor *= shrink;
    {% for i in range(4) %}
        {% for c in range(columns("out") | int) %}out{{ i }}_{{ c }} *= shrink[{{ i }}]; {% endfor %}

    {% endfor %}
{% endif %}
{% for j in range(4) %}
        {
    {% if by_key %}
        let summary = summary_load(summary_place(other{{ j }}));
        let peak = summary[0];
        let inverse = summary[1];
        let level = summary[2];
    {% endif %}
        let weight = exp(score{{ j }} - peak){{ " * inverse" if not forward }};
        let factor = {% call(i, query, key) for_rows(j) %}kept({{ query }}, {{ key }}){% endcall %};
        score{{ j }} = weight * factor;
    {% if forward %}
        divisor += weight;
    {% elif results != ["d_value"] %}
        slope{{ j }} = weight * (slope{{ j }} * factor - level) * p.scale;
    {% endif %}
        }
{% endfor %}
{% for name in results %}
{{ accumulate(name, *{"out": ("score", "value"), "d_query": ("slope", "key"), "d_key": ("slope", "query"), "d_value": ("score", "grad")}[name]) }}
{% endfor %}
    }
{% if forward %}
    divisor = row_sum(divisor, thread);
{% endif %}
{% for i in range(4) %}
    if (exists[{{ i }}]) {
        let factor = {{ "finish(rows[%d], peak[%d], divisor[%d], x == 0u)" % (i, i, i) if forward else "1.0" }};
    {% for name in results %}
        {% for c in range(columns(name) | int) %}
        put_{{ name }}(rows[{{ i }}], 4u * x + {{ 4 * c * across }}u, {{ name }}{{ i }}_{{ c }} * factor);
        {% endfor %}
    {% endfor %}
    }
{% endfor %}
}
