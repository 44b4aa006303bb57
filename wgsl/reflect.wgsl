{#
Householder reflections, the steps from `first` to `last`. A step finds the reflector `I - w v v'` that maps a column or
a row, its source, onto its first element, the head. It then reflects the lines beyond the source.

    qr               step k reflects the panel's columns by column k
    bidiagonalise    step 2k reflects the columns by column k, and step 2k + 1 the rows by row k
    tridiagonalise   steps 2k and 2k + 1 reflect the columns and then the rows, both by column k below the diagonal

A step never writes its source, so several teams can share a matrix: each finds the reflector for itself, and takes some
of the lines. Within a team, `along` lanes share four lines. Signs and weights are LAPACK's.

A launch of one step never reads what it has written, so it reads the matrix as `old` and as `tiles`, which may be
textures.
#}
{% from "lib/team.wgsl" import dealt, merged, team %}
{% include "lib/field.wgsl" %}

{{ team(lanes) }}
alias Four = {{ "mat4x2<f32>" if arrays.a.type == "c64" else "vec4<f32>" }};
{{ merged("largest_of", "u32", "max(a, b)", lanes, lanes) }}
{{ merged("sum_of", "f32", "a + b", lanes, lanes) }}
{{ merged("sums_of", "Four", "a + b", along, lanes) }}

// Rows are reflected as the columns of the conjugate transpose.
fn seen(x: T, of_rows: bool) -> T { return select(x, conjugate(x), of_rows); }
fn entry(address: u32, of_rows: bool) -> T { return seen({{ "old" if "old" in arrays else "a" }}_get(address), of_rows); }

// Element `i` of the vector is `x * scale * inverse`, where `x` is element `i` of the source. At the head it is 1.
struct Reflector {
    source: u32,
    is_row: bool,
    head: u32,
    scale: f32,  // a power of two, which keeps squares in range
    inverse: T,
    weight: T,
    image: f32,  // what the head becomes
}

fn source_at(r: Reflector, i: u32) -> T { return entry(r.source + i * select(1u, p.rows, r.is_row), r.is_row); }

fn scaled(r: Reflector, i: u32) -> T {
    let x = parts(source_at(r, i) * r.scale);
    return {{ "T(settled(x.x), settled(x.y))" if arrays.a.type == "c64" else "settled(x.x)" }};
}

fn element(r: Reflector, i: u32) -> T { return select(mul_(scaled(r, i), r.inverse), number(1), i == r.head); }

fn reflector(source: u32, is_row: bool, head: u32, lane: u32) -> Reflector {
    var r = Reflector(source, is_row, head, 1.0, T(), T(), 0.0);
    let first = parts(select(T(), source_at(r, min(head, p.rows - 1u)), head < p.rows));
    var surplus = magnitude(first.y);  // the largest thing to remove
    {{ dealt("i", "head + 1u", "p.rows", lanes) }} {
        surplus = max(surplus, size_of(source_at(r, i)));
    }
    surplus = largest_of(surplus, lane);
    let exponent = clamp(i32(max(surplus, magnitude(first.x)) >> 23u) - 127, -126, 126);
    r.scale = power_of_two(-exponent);
    var squares = 0.0;
    {{ dealt("i", "head", "p.rows", lanes) }} {
        let x = scaled(r, i);
        squares += parts(mul_(x, conjugate(x))).x;
    }
    squares = sum_of(squares, lane);
    r.image = first.x;
    if (surplus >= 0x00800000u) {
        let image = settled(-with_sign(sqrt_(squares), first.x));
        let change = scaled(r, head) - of_real(image);
        r.inverse = quotient(number(1), change);
        r.weight = share_(change, -image);
        r.image = image * power_of_two(exponent);
    }
    return r;
}

{% if "tiles" in arrays %}
{% include "lib/reflect_tiles.wgsl" %}
{% else %}
// Reflects `count` lines, up to four. Spare ones repeat the last, and store nothing.
fn reflect_lines(r: Reflector, starts: vec4<u32>, of_rows: bool, count: u32, lane: u32) {
    let stride = select(1u, p.rows, of_rows);
    let end = select(p.rows, 0u, count == 0u);
    var sums = Four();
    {{ dealt("i", "r.head", "end", along, "lane %% %du" % along) }} {
        let v = conjugate(element(r, i));
        sums += Four({% for line in range(4) %}mul_(v, entry(starts[{{ line }}] + i * stride, of_rows)), {% endfor %});
    }
    let total = sums_of(sums, lane);
{% for line in range(4) %}
    let amount{{ line }} = mul_(total[{{ line }}], conjugate(r.weight));
{% endfor %}
    {{ dealt("i", "r.head", "end", along, "lane %% %du" % along) }} {
        let v = element(r, i);
        let at = starts + i * stride;
{% for line in range(4) %}
        if ({{ line }}u < count) {
            a_set(at[{{ line }}], seen(entry(at[{{ line }}], of_rows) - mul_(v, amount{{ line }}), of_rows));
        }
{% endfor %}
    }
}
{% endif %}

fn work(team: u32, lane: u32) {
    let matrix = team / p.teams;
    let part = team % p.teams;
    let start = matrix * p.rows * p.columns;
    for (var step = p.first; step < p.last; step++) {
{% if kind == "qr" %}
        let k = step;
        let of_rows = false;
        let end = p.last;
{% else %}
        let k = step / 2u;
        let of_rows = step % 2u == 1u;
        let end = p.columns;
{% endif %}
        let apart = select(p.rows, 1u, of_rows);
{% if kind == "tridiagonalise" %}
        let r = reflector(start + k * p.rows, false, k + 1u, lane);
        let image = select(parts(entry(start + k * p.rows + k, false)).x, r.image, of_rows);
{% else %}
        let r = reflector(start + k * apart, of_rows, k + u32(of_rows), lane);
        let image = r.image;
{% endif %}
        let record = matrix * p.steps + step;
        {{ dealt("i", "0u", "select(0u, p.length, part + 1u == p.teams)", lanes) }} {
            vectors_set(record * p.length + i, select(element(r, i), T(), i < r.head));
        }
        if (part == 0u && lane == 0u) {
            heads_set(record, image);
            weights_set(record, r.weight);
        }
        {% set span = 4 * lanes // along %}
{% if "tiles" in arrays %}
        let line = ((k + 1u) & ~3u) + part * {{ span }}u + lane * 4u;
        reflect_tiles(r, start + line * apart, of_rows, (line + vec4(0u, 1u, 2u, 3u) > vec4(k)) & vec4(line < end));
{% else %}
        for (var base = k + 1u + part * {{ span }}u; base < end; base += p.teams * {{ span }}u) {
            let line = min(base + lane / {{ along }}u * 4u, end);
            let starts = start + min(line + vec4(0u, 1u, 2u, 3u), vec4(end - 1u)) * apart;
            reflect_lines(r, starts, of_rows, end - line, lane);
        }
{% endif %}
        sync();
    }
}
