{#
Attention and its gradients, without a matrix of scores. A kernel owns some queries and walks the keys, or for the
gradients of the keys and the values, owns those and walks the queries. The walk may be split into chunks of `p.chunk`,
each with its own copy of the results.

Each query has a `summary`: its highest score, the reciprocal of its softmax's divisor and, once its own gradient has
been computed, the dot product of its result and that result's gradient.
#}
{% from "lib/walk.wgsl" import walk %}
{% set by_key = "d_key" in arrays or "d_value" in arrays %}
{% set forward = "grad" not in arrays %}
{% set results = ["out"] if forward else ["d_query", "d_key", "d_value"] | select("in", arrays) | list %}
{% set own, other = ("p.keys", "p.queries") if by_key else ("p.queries", "p.keys") %}
{% set walks, widths = dict(shared), dict(widths) %}
{% include "lib/divide.wgsl" %}

{% include "lib/float.wgsl" %}


const LOWEST = -3.4028234e38;

struct Part {
    batch: u32,
    split: u32,
    first: u32,  // of the rows that it owns
    start: u32,  // of those that it walks
    end: u32,
}

var<private> part: Part;
{% for name in walks.values() | unique %}
var<private> {{ name }}_start: u32;
{% endfor %}

fn enter(team: u32, rows: u32) {
    let matrix = divide(team, p.teams);
    let split = divide(matrix, p.batches);
    let first = (team - matrix * p.teams) * rows;
    part = Part(matrix - split * p.batches, split, first, split * p.chunk, min((split + 1u) * p.chunk, {{ other }}));
{% if causal %}
    {{ "part.start = max(part.start, first)" if by_key else "part.end = min(part.end, first + rows)" }};
{% endif %}
{{ walk(spaces, "batch", "part.batch") }}
{% for name in walks.values() | unique %}
    {{ name }}_start = batch_{{ name }};
{% endfor %}
}

fn vector(v: array<f32, 4>) -> vec4<f32> { return vec4(v[0], v[1], v[2], v[3]); }
fn parts(v: vec4<f32>) -> array<f32, 4> { return array(v.x, v.y, v.z, v.w); }
fn total(v: vec4<f32>) -> f32 { return (v.x + v.y) + (v.z + v.w); }

// Rows are moved as vectors of four, from element `at` on. Past a row's end they are zero.
{% for name, width in widths.items() %}
    {% set row = "%s_start + row * p.%s_row" % (walks[name], walks[name]) %}
    {% if name in results %}
fn put_{{ name }}(row: u32, at: u32, v: vec4<f32>) {
    let address = part.split * p.batches * {{ own }} * {{ width }}u + {{ row }} + at;
        {% for e in range(0, 4, arrays[name].width) %}
    if (at + {{ e }}u < {{ width }}u) {
        {{ name }}_store(address + {{ e }}u, {{ "parts(v)" if arrays[name].width == 4 else "array(v[%d])" % e }});
    }
        {% endfor %}
}
    {% else %}
fn {{ name }}_vector(row: u32, at: u32) -> vec4<f32> {
        {% if arrays[name].width == 4 %}
    return select(vec4(0.0), vector({{ name }}_load({{ row }} + min(at, {{ width - 4 }}u))), {{ "at < %du" % width if width % 16 else "true" }});
        {% else %}
    let places = {{ row }} + min(at + vec4(0u, 1u, 2u, 3u), vec4({{ width - 1 }}u));
    let values = vec4({% for e in range(4) %}{{ name }}_get(places[{{ e }}]), {% endfor %});
    return select(vec4(0.0), values, at + vec4(0u, 1u, 2u, 3u) < vec4({{ width }}u));
        {% endif %}
}
    {% endif %}
{% endfor %}

fn summary_place(query: u32) -> u32 { return (part.batch * p.queries + query) * 4u; }

// From the product of a query and a key. It is minus infinity where the query may not look.
fn score_of(product: f32, query: u32, key: u32, wanted: bool) -> f32 {
{% if "mask" in arrays %}
    let mask = mask_get(mask_start + query * p.mask_row + key * p.mask_column);
{% endif %}
{% set added = "mask" in arrays and arrays.mask.type == "f32" %}
    let shown = wanted{{ " & (key <= query)" if causal }}{{ " & (bitcast<u32>(mask) != (INF | SIGN))" if added else " & (mask != 0)" if "mask" in arrays }};
    return bitcast<f32>(select(INF | SIGN, bitcast<u32>(product * p.scale{{ " + mask" if added }}), shown));
}

// What dropout multiplies a weight by. `primitives/attention.py` has the same hash.
fn kept(query: u32, key: u32) -> f32 {
{% if "seeds" in arrays %}
    var x = bitcast<u32>(seeds_get(part.batch * p.queries + query)) + key * 0x61c88647u;
    x = (x ^ (x >> 16u)) * 0x7feb352du;
    x = (x ^ (x >> 15u)) * 0x046ca68bu;
    return select(0.0, p.gain, x >> 8u >= p.threshold);
{% else %}
    return 1.0;
{% endif %}
}

// Stores a query's summary, and returns what to multiply its sums by. A query that may look nowhere gives zeros.
{% if forward %}
fn finish(query: u32, peak: f32, divisor: f32, leads: bool) -> f32 {
    let inverse = nan_if(bitcast<u32>(peak) == INF, select(0.0, div_(1.0, divisor), nonzero_(divisor)));
    if (leads) {
        summary_store(part.split * p.batches * p.queries * 4u + summary_place(query), array(peak, inverse, 0.0, 0.0));
    }
    return inverse;
}
{% endif %}

{% include "lib/attention_rows.wgsl" if limits.software else "lib/attention_tiles.wgsl" %}
