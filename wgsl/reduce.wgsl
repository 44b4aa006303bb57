{#
Reduces one chunk of each row. `lanes` threads share a chunk. A load brings `along` neighbours of one row,
or one element of `across` neighbouring rows. `out_at` and `x_at` hold the positions of winners.
`ragged` rows do not start where loads do, so each is read from `skipped` elements before its start.
#}
{% from "lib/arrays.wgsl" import stored, to_type %}
{% from "lib/lanes.wgsl" import across_lanes %}
{% from "lib/walk.wgsl" import walk %}
{% set width = along * across %}
{% set locate = "out_at" in arrays %}
{% include "lib/divide.wgsl" %}

{% include "lib/fused.wgsl" if fused is defined else "lib/elements.wgsl" %}


struct Partial {
    value: T,
    at: u32,
}

fn identity() -> Partial {
{% if op in ("sum", "prod") %}
    return Partial(number({{ 0 if op == "sum" else 1 }}), 0u);
{% elif type == "f32" %}
    return Partial(from_bits(INF{{ " | SIGN" if op == "max" }}), 0xffffffffu);
{% else %}
    let largest = {{ "join(vec2(0xffffffffu, 0x7fffffffu))" if type == "i64" else "0x7fffffffi" }};
    return Partial({{ "~largest" if op == "max" else "largest" }}, 0xffffffffu);
{% endif %}
}

fn merge(a: Partial, b: Partial) -> Partial {
{% if op in ("sum", "prod") %}
    return Partial({{ "add_" if op == "sum" else "mul_" }}(a.value, b.value), 0u);
{% elif locate %}
    let ordered = ordered_(a.value, b.value);
    let tie = select(isnan_(a.value) & isnan_(b.value), equal_(a.value, b.value), ordered);
    let better = select(isnan_(b.value), less_({{ "a.value, b.value" if op == "max" else "b.value, a.value" }}), ordered);
    let take = select(better, b.at < a.at, tie);
    return Partial(select(a.value, b.value, take), select(a.at, b.at, take));
{% else %}
    return Partial({{ op }}_(a.value, b.value), 0u);
{% endif %}
}

{% if ragged %}
fn in_row(found: Partial) -> Partial {
    let inside = found.at < p.length;  // a place before the row wraps around
    return Partial(select(identity().value, found.value, inside), select(identity().at, found.at, inside));
}
{% endif %}

{{ across_lanes("merge_lanes", "Partial", "merge", lanes, threads) }}

fn kernel(job: u32, thread: u32) {
    let team = job / {{ lanes }}u;
    let chunk = divide(team, p.rows);
    let row = (team - chunk * p.rows) * {{ across }}u;
{{ walk(spaces, "kept", "row") }}
{% for e in range(width) %}
    var partial{{ e }} = identity();
{% endfor %}
    let skipped = {{ "kept_x %% %du" % along if ragged else "0u" }};
    let end = select(0u, min((chunk + 1u) * p.chunk, skipped + p.length), job < p.jobs);
    var i = chunk * p.chunk + job % {{ lanes }}u * {{ along }}u;
    while (i < end) {  // a long row is added up in blocks, which keeps its rounding errors small
{% for e in range(width) %}
    var block{{ e }} = identity();
{% endfor %}
    for (let stop = min(end, i + {{ steps * lanes * along }}u); i < stop; i += {{ lanes * along }}u) {
{{ walk(spaces, "over", "i") }}
        let values = x_load(kept_x - skipped + over_x);
{% if "x_at" in arrays %}
        let places = x_at_load(kept_x + over_x);
{% endif %}
{% for e in range(width) %}
    {% set at = "halves(places[%d]).x" % e if "x_at" in arrays else "i + %du - skipped" % (e % along) %}
        let found{{ e }} = Partial({{ to_type(type, arrays.x) }}(values[{{ e }}]), {{ at }});
        block{{ e }} = merge(block{{ e }}, {{ "in_row" if ragged }}(found{{ e }}));
{% endfor %}
    }
{% for e in range(width) %}
    partial{{ e }} = merge(partial{{ e }}, block{{ e }});
{% endfor %}
    }
{% for e in range(1, along) %}
    partial0 = merge(partial0, partial{{ e }});
{% endfor %}
    partial0 = merge_lanes(partial0, thread);
    if (job >= p.jobs || job % {{ lanes }}u != 0u) {
        return;
    }
    let address = chunk * p.rows * {{ across }}u + row;
{% for first in range(0, across, arrays.out.width) %}
    out_store(address + {{ first }}u, array(
    {% for e in range(first, first + arrays.out.width) %}
        {{ stored(("share_(partial%d.value, p.count)" if divide else "partial%d.value") % e, type, arrays.out) }},
    {% endfor %}
    ));
{% endfor %}
{% for e in range(across) if locate %}
    out_at_set(address + {{ e }}u, join(vec2(partial{{ e }}.at, 0u)));
{% endfor %}
}
