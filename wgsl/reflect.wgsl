{#
Householder reflections, the steps from `first` to `last`. A step finds the reflector `I - w v v'` that maps a column or
a row, its source, onto its first element, the head. It then reflects the lines beyond the source.

    qr               step k reflects the panel's columns by column k
    bidiagonalise    step 2k reflects the columns by column k, and step 2k + 1 the rows by row k
    tridiagonalise   steps 2k and 2k + 1 reflect the columns and then the rows, both by column k below the diagonal

A step never writes its source, so several teams can share a matrix: each finds the reflector for itself, and takes some
of the lines. Within a team, `along` lanes share four lines. Signs and weights are LAPACK's.

A launch of one step never reads what it has written, so it reads the matrix as `old`, which may be a texture.
#}
{% from "lib/team.wgsl" import dealt, merged, team %}
{% include "lib/float.wgsl" %}

{{ team(lanes) }}
{% if "old" not in arrays %}
fn old_get(address: u32) -> f32 { return a_get(address); }
{% endif %}
{{ merged("largest_of", "u32", "max(a, b)", lanes, lanes) }}
{{ merged("sum_of", "f32", "a + b", lanes, lanes) }}
{{ merged("sums_of", "vec4<f32>", "a + b", along, lanes) }}

// Element `i` of the vector is `x * scale * inverse`, where `x` is at `source + i * stride`. At the head it is 1.
struct Reflector {
    source: u32,
    stride: u32,
    head: u32,
    scale: f32,  // a power of two, which keeps squares in range
    inverse: f32,
    weight: f32,
    image: f32,  // what the head becomes
}

fn scaled(r: Reflector, i: u32) -> f32 { return settled(old_get(r.source + i * r.stride) * r.scale); }
fn element(r: Reflector, i: u32) -> f32 { return select(scaled(r, i) * r.inverse, 1.0, i == r.head); }

fn reflector(source: u32, stride: u32, head: u32, lane: u32) -> Reflector {
    var tail = 0u;
    {{ dealt("i", "head + 1u", "p.rows", lanes) }} {
        tail = max(tail, magnitude(old_get(source + i * stride)));
    }
    tail = largest_of(tail, lane);
    let first = select(0.0, old_get(source + min(head, p.rows - 1u) * stride), head < p.rows);
    let exponent = clamp(i32(max(tail, magnitude(first)) >> 23u) - 127, -126, 126);
    var r = Reflector(source, stride, head, power_of_two(-exponent), 0.0, 0.0, first);
    var squares = 0.0;
    {{ dealt("i", "head", "p.rows", lanes) }} {
        let x = scaled(r, i);
        squares += x * x;
    }
    squares = sum_of(squares, lane);
    if (tail >= 0x00800000u) {  // or else there is nothing to remove
        let own = settled(first * r.scale);
        let image = settled(-with_sign(sqrt_(squares), own));
        r.inverse = div_(1.0, own - image);
        r.weight = div_(image - own, image);
        r.image = image * power_of_two(exponent);
    }
    return r;
}

// Reflects `count` lines, up to four. Spare ones repeat the last, and store nothing.
fn reflect_lines(r: Reflector, starts: vec4<u32>, stride: u32, count: u32, lane: u32) {
    let end = select(p.rows, 0u, count == 0u);
    var sums = vec4(0.0);
    {{ dealt("i", "r.head", "end", along, "lane %% %du" % along) }} {
        let at = starts + i * stride;
        sums += element(r, i) * vec4(old_get(at.x), old_get(at.y), old_get(at.z), old_get(at.w));
    }
    sums = sums_of(sums, lane) * r.weight;
    {{ dealt("i", "r.head", "end", along, "lane %% %du" % along) }} {
        let at = starts + i * stride;
        let values = vec4(old_get(at.x), old_get(at.y), old_get(at.z), old_get(at.w)) - element(r, i) * sums;
{% for line in range(4) %}
        if ({{ line }}u < count) { a_set(at[{{ line }}], values[{{ line }}]); }
{% endfor %}
    }
}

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
        let stride = select(1u, p.rows, of_rows);
        let apart = select(p.rows, 1u, of_rows);
{% if kind == "tridiagonalise" %}
        let r = reflector(start + k * p.rows, 1u, k + 1u, lane);
        let image = select(old_get(start + k * p.rows + k), r.image, of_rows);
{% else %}
        let r = reflector(start + k * apart, stride, k + u32(of_rows), lane);
        let image = r.image;
{% endif %}
        let record = matrix * p.steps + step;
        {{ dealt("i", "0u", "select(0u, p.rows, part + 1u == p.teams)", lanes) }} {
            vectors_set(record * p.rows + i, select(element(r, i), 0.0, i < r.head));
        }
        if (part == 0u && lane == 0u) {
            heads_set(record, image);
            weights_set(record, r.weight);
        }
        {% set span = 4 * lanes // along %}
        for (var base = k + 1u + part * {{ span }}u; base < end; base += p.teams * {{ span }}u) {
            let line = min(base + lane / {{ along }}u * 4u, end);
            let starts = start + min(line + vec4(0u, 1u, 2u, 3u), vec4(end - 1u)) * apart;
            reflect_lines(r, starts, stride, end - line, lane);
        }
        sync();
    }
}
