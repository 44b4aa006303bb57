{#
Divide and conquer for a symmetric tridiagonal matrix T, or for B'B where B is bidiagonal. Either is a diagonal matrix
plus a sum of r r', where each link r has just two elements, at neighbouring places. Starting from blocks of one place,
each level joins pairs of blocks by the link between them. In the basis of their eigenvectors, that is the problem
D + z z'. Its eigenvalues are the roots of the secular function 1 + sum(z_i^2 / (d_i - x)), one after each pole d_i.

    split   scales the band, and finds the diagonal and the links
    sort    orders the poles. Those whose z is negligible are already eigenvalues, and go last.
    roots   finds each root as an offset from the nearer pole, by bisecting the offset's bits
    exact   finds the z for which these roots are exact, which makes the vectors orthogonal (Gu and Eisenstat)
    merge   finds the new values, and the mixing matrix whose product with the old vectors gives the new

In each phase a team has one place. Nothing waits for convergence, so the work never depends on the values.

LAPACK rotates equal poles away one after another. Here the pole of rank k is instead taken to lie k * NUDGE further on,
which is far below rounding. Only differences between poles are ever needed, and those can hold it.
#}
{% from "lib/team.wgsl" import dealt, merged, team %}
{% include "lib/float.wgsl" %}

{{ team(lanes) }}

{% if phase == "split" %}
{{ merged("largest_of", "u32", "max(a, b)", lanes, lanes) }}

fn work(place: u32, lane: u32) {
    let start = place / p.padded * 2u * p.size;
    let i = place % p.padded;
    var largest = 0u;
    {{ dealt("k", "0u", "2u * p.size", lanes) }} {
        largest = max(largest, magnitude(band_get(start + k)));
    }
    largest = largest_of(largest, lane);
    let shift = clamp(24 + 127 - i32(largest >> 23u), -126, 126);  // so that squares have room in both directions
    var near = vec3(0.0);  // the elements before, on and after the diagonal
    for (var k = 0u; k < 3u; k++) {
        if (i < p.size && 2u * i + k > 0u && largest < INF) {
            near[k] = settled(band_get(start + 2u * i + k - 1u) * power_of_two(shift));
        }
    }
    let root = sqrt_(abs(near.z));
    var link = vec2(root, with_sign(root, near.z));
    var value = near.y - abs(near.x) - abs(near.z);
    if (p.singular != 0u) {  // a row is a link, unless it has only its diagonal element
        let alone = !nonzero_(near.z);
        link = select(near.yz, vec2(0.0), alone);
        value = select(0.0, near.y * near.y, alone);
    }
    if (lane == 0u) {
        links_store(4u * place, array(link.x, link.y, nan_if(largest >= INF, power_of_two(-shift)), 0.0));
        state_store(4u * place, array(value, 1.0, 1.0, 0.0));
    }
}
{% else %}
// These are in units in which the link's length is about 2^10.
const NEGLIGIBLE = {{ 2.0 ** -17 }};
const NUDGE = {{ 2.0 ** -48 }};
const FAR = {{ 2.0 ** 56 }};

struct Block {
    start: u32,
    link: vec2<f32>,
    unit: f32,  // from the band's units to these, for a pole
    back: f32,
}

fn block_of(place: u32) -> Block {
    let start = place - place % p.span;
    let link = links_load(4u * (start + p.span / 2u - 1u));
    let shift = min(10 + 127 - i32(max(magnitude(link[0]), magnitude(link[1])) >> 23u), 60);
    return Block(start, vec2(link[0], link[1]) * power_of_two(shift), power_of_two(2 * shift), power_of_two(-2 * shift));
}

    {% if phase == "sort" %}
{{ merged("count_of", "vec2<u32>", "a + b", lanes, lanes) }}

// A place's value, its z, and its vector's first and last elements in the joined block.
fn entry(block: Block, i: u32) -> vec4<f32> {
    let state = state_load(4u * (block.start + i));
    let earlier = i < p.span / 2u;
    let z = select(block.link.y * state[1], block.link.x * state[2], earlier);
    return vec4(state[0], select(z, 0.0, abs(z) < NEGLIGIBLE), select(0.0, state[1], earlier), select(state[2], 0.0, earlier));
}

fn work(place: u32, lane: u32) {
    let block = block_of(place);
    let i = place - block.start;
    let own = entry(block, i);
    var counts = vec2(0u);  // of the places that go before this one, and of the poles
    {{ dealt("k", "0u", "p.span", lanes) }} {
        let other = entry(block, k);
        let is_pole = other.y != 0.0;
        let smaller = (other.x < own.x) | ((other.x == own.x) & (k < i));
        counts += vec2(u32(select(is_pole | (k < i), is_pole & smaller, own.y != 0.0)), u32(is_pole));
    }
    counts = count_of(counts, lane);
    if (lane == 0u) {
        poles_store(2u * (block.start + counts.x), array(own.x, own.y));
        sources_store(4u * (block.start + counts.x), array(own.z, own.w, f32(i), f32(counts.y)));
    }
}
    {% else %}
struct Pole {
    rank: u32,
    value: f32,
    z: f32,
}

fn pole_of(block: Block, rank: u32) -> Pole {
    let pole = poles_load(2u * (block.start + rank));
    return Pole(rank, pole[0], pole[1]);
}

fn pole_count(block: Block) -> u32 { return u32(sources_load(4u * block.start)[3]); }

// `a - b`, to a few units in its last place however close they are.
fn gap(block: Block, a: Pole, b: Pole) -> f32 {
    let apart = clamp(settled(a.value - b.value), -FAR * block.back, FAR * block.back);
    return settled(apart * block.unit + f32(i32(a.rank) - i32(b.rank)) * NUDGE);
}

        {% if phase == "roots" %}
{{ merged("sum_of", "f32", "a + b", lanes, lanes) }}

// Whether the secular function is positive at this offset from a pole.
fn is_past(block: Block, count: u32, origin: Pole, offset: f32, lane: u32) -> bool {
    var sum = 0.0;
    {{ dealt("k", "0u", "count", lanes) }} {
        let pole = pole_of(block, k);
        sum += pole.z * pole.z / (gap(block, pole, origin) - offset);
    }
    return sum_of(sum, lane) >= -1.0;
}

fn work(place: u32, lane: u32) {
    let block = block_of(place);
    let j = place - block.start;
    let count = select(0u, pole_count(block), j < pole_count(block));
    let is_last = j + 1u >= count;
    let left = pole_of(block, j);
    let right = pole_of(block, j + u32(!is_last));
    let reach = select(0.5 * gap(block, right, left), 2.0 * dot(block.link, block.link), is_last);
    let from_left = is_past(block, count, left, reach, lane) | is_last;
    let origin = pole_of(block, select(right.rank, j, from_left));
    let direction = select(-1.0, 1.0, from_left);
    var near = 0x08000000u;  // 2^-111, nearer than any root
    var far = bitcast<u32>(reach);
    for (var turn = 0u; turn < {{ bisections }}u; turn++) {
        let middle = (near + far + 1u) / 2u;
        let beyond = is_past(block, count, origin, direction * from_bits(middle), lane) == from_left;
        near = select(middle, near, beyond);
        far = select(far, middle, beyond);
    }
    if (lane == 0u) {
        roots_store(2u * place, array(f32(origin.rank), direction * from_bits(select(near, far, from_left))));
    }
}
        {% elif phase == "exact" %}
{{ merged("product_of", "f32", "a * b", lanes, lanes) }}

fn work(place: u32, lane: u32) {
    let block = block_of(place);
    let own = pole_of(block, place - block.start);
    var square = 1.0;
    {{ dealt("k", "0u", "pole_count(block)", lanes) }} {
        let root = roots_load(2u * (block.start + k));
        let to_root = gap(block, pole_of(block, u32(root[0])), own) + root[1];
        square *= div_(to_root, select(gap(block, pole_of(block, k), own), 1.0, k == own.rank));
    }
    square = product_of(square, lane);
    if (lane == 0u) {
        exact_set(place, with_sign(sqrt_(abs(square)), own.z));
    }
}
        {% else %}
{{ merged("sums_of", "vec3<f32>", "a + b", lanes, lanes) }}

// An element of the vector for a root, times the root's offset, so that none is large.
fn element(block: Block, count: u32, origin: Pole, offset: f32, k: u32) -> f32 {
    if (max(k, origin.rank) >= count) {
        return f32(k == origin.rank);
    }
    return exact_get(block.start + k) * div_(offset, offset - gap(block, pole_of(block, k), origin));
}

fn work(place: u32, lane: u32) {
    let block = block_of(place);
    let j = place - block.start;
    let count = pole_count(block);
    let root = roots_load(2u * place);
    let origin = pole_of(block, u32(root[0]));
    var sums = vec3(0.0);
    {{ dealt("k", "0u", "p.span", lanes) }} {
        let x = element(block, count, origin, root[1], k);
        let source = sources_load(4u * (block.start + k));
        sums += x * vec3(source[0], source[1], x);
    }
    sums = sums_of(sums, lane);
    let norm = sqrt_(sums.z);
            {% if "mixing" in arrays %}
    let width = min(p.span, p.size);
    {{ dealt("k", "0u", "select(0u, p.span, j < width)", lanes) }} {
        let row = block.start + u32(sources_load(4u * (block.start + k))[2]);
        mixing_set(row * width + j, div_(element(block, count, origin, root[1], k), norm));
    }
            {% endif %}
    var value = origin.value;
    if (j < count) {  // a root between equal poles is equal to them
        value = max(value + root[1] * block.back, pole_of(block, j).value);
        value = select(value, min(value, pole_of(block, min(j + 1u, count - 1u)).value), j + 1u < count);
    }
    if (lane == 0u) {
        state_store(4u * place, array(value, div_(sums.x, norm), div_(sums.y, norm), 0.0));
        if (p.span == p.padded && j < p.size) {
            values_set(place / p.padded * p.size + j, select(value, sqrt_(value), p.singular != 0u) * links_load(4u * place)[2]);
        }
    }
}
        {% endif %}
    {% endif %}
{% endif %}
