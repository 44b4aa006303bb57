{#
Radix select. It finds the key that has a given rank, the pivot, a byte at a time from the top: it counts the next
digit of the keys that agree with the pivot so far, and takes the digit within which the rank falls. Nothing is moved.
Then it writes the position of the element with its row's rank among `ranks`, or else those of the first `p.k`.

| `phase` | a team |
|---|---|
| whole | does all of that for a row of one tile |
| count | takes one more digit from the row's `totals`, and counts the next in its tile |
| split | takes the last digit, and counts its tile's keys before the pivot and equal to it |
| emit | writes its tile's positions, given the running `totals` of those counts |

The search passes from launch to launch in `known`. With `groups`, the row is only those groups of neighbours.
#}
{% set digits = key_bits // 8 %}
{% include "lib/bins.wgsl" %}

{% include "lib/keys.wgsl" %}


struct Search {
    pivot: vec2<u32>,
    mask: vec2<u32>,  // the bits of the pivot that are known
    rank: u32,  // among the keys that have those bits
}

struct Tile {
    row: u32,
    start: u32,
    end: u32,
}

struct Element {
    key: vec2<u32>,
    position: u32,
    present: bool,
}

fn element(tile: Tile, i: u32) -> Element {
{% if "groups" in arrays %}
    let group = u32(groups_get(tile.row * p.k + min(i, tile.end - 1u) / p.group));
    let position = group * p.group + (i & (p.group - 1u));
{% else %}
    let position = i;
{% endif %}
    let key = key_of(x_get(tile.row * p.length + min(position, p.length - 1u)));
    return Element(key, position, (i < tile.end) & (position < p.length));
}

// A byte at its place in a key, counting from the lowest.
fn at_place(byte: u32, place: u32) -> vec2<u32> {
    let bits = byte << (place % 4u * 8u);
    return {{ "select(vec2(bits, 0u), vec2(0u, bits), place >= 4u)" if digits > 4 else "vec2(bits, 0u)" }};
}

fn count_digits(tile: Tile, search: Search, place: u32, lane: u32) {
    clear_counters(256u, lane);
    for (var i = tile.start + lane; i < tile.end; i += LANES) {
        let each = element(tile, i);
        if (each.present & all((each.key & search.mask) == search.pivot)) {
            count((select(each.key.x, each.key.y, place >= 4u) >> (place % 4u * 8u)) & 255u);
        }
    }
    sync();
}

// The counters from 256 on get the sums of 16 digits each, so that the walk to the rank has 32 steps and not 256.
fn narrowed(search: Search, place: u32, lane: u32) -> Search {
    for (var block = lane; block < 16u; block += LANES) {
        var sum = 0u;
        for (var i = 0u; i < 16u; i++) {
            sum += counter(16u * block + (i + block) % 16u);  // rotated, to spread the lanes over the banks
        }
        set_counter(256u + block, sum);
    }
    sync();
    var rank = search.rank;
    var block = 0u;
    for (; block < 15u && counter(256u + block) <= rank; block++) {
        rank -= counter(256u + block);
    }
    var digit = 16u * block;
    for (; digit < 255u && counter(digit) <= rank; digit++) {
        rank -= counter(digit);
    }
    return Search(search.pivot | at_place(digit, place), search.mask | at_place(255u, place), rank);
}

{% if phase in ("whole", "emit") %}
// `before` has the numbers of keys before the pivot, and equal to it, in earlier tiles.
fn emit(tile: Tile, search: Search, before: vec2<u32>, lane: u32) {
    sync();
    if (lane == 0u) {
        set_counter(0u, before.x + min(before.y, search.rank + 1u));
        set_counter(1u, before.y);
    }
    for (var first = tile.start; first < tile.end; first += LANES) {
        let each = element(tile, first + lane);
        let ties = each.present & all(each.key == search.pivot);
        let turn = claim(1u, ties, lane);
        let position = {{ "widen" if arrays.out.type == "i64" }}(i32(each.position));
    {% if "ranks" in arrays %}
        if (ties & (turn == search.rank)) {
            out_set(tile.row, position);
        }
    {% else %}
        let chosen = (each.present & precedes(each.key, search.pivot)) | (ties & (turn <= search.rank));
        let place = claim(0u, chosen, lane);
        if (chosen) {
            out_set(tile.row * p.k + place, position);
        }
    {% endif %}
    }
}
{% endif %}

fn team(job: u32, lane: u32) {
    let row = job / p.tiles;
    let start = job % p.tiles * p.tile;
    let tile = Tile(row, start, min(start + p.tile, p.candidates));
{% if "known" in arrays %}
    let words = known_load(8u * row);
    let pivot = bitcast<vec2<u32>>(vec2(words[0], words[1]));
    var search = Search(pivot, bitcast<vec2<u32>>(vec2(words[2], words[3])), u32(known_load(8u * row + 4u)[0]));
{% else %}
    var search = Search(vec2(0u), vec2(0u), {{ "halves(ranks_get(row)).x" if "ranks" in arrays else "p.k - 1u" }});
{% endif %}

{% if phase == "whole" %}
    for (var left = {{ digits }}u; left > 0u; left--) {
        count_digits(tile, search, left - 1u, lane);
        search = narrowed(search, left - 1u, lane);
    }
    emit(tile, search, vec2(0u), lane);
{% elif phase == "emit" %}
    var before = vec2(0u);
    if (start > 0u) {
        before = vec2(u32(totals_get(2u * job - 2u)), u32(totals_get(2u * job - 1u)));
    }
    emit(tile, search, before, lane);
{% else %}
    {% if "totals" in arrays %}
    for (var digit = lane; digit < 256u; digit += LANES) {
        set_counter(digit, u32(totals_get(256u * row + digit)));
    }
    sync();
    search = narrowed(search, p.left, lane);
    {% endif %}
    if (start == 0u && lane == 0u) {
        let bits = bitcast<vec4<i32>>(vec4(search.pivot, search.mask));
        learnt_store(8u * row, array(bits.x, bits.y, bits.z, bits.w));
        learnt_store(8u * row + 4u, array(i32(search.rank), 0, 0, 0));
    }
    {% if phase == "count" %}
    count_digits(tile, search, p.left - 1u, lane);
    for (var digit = lane; digit < 256u; digit += LANES) {
        out_set(256u * job + digit, i32(counter(digit)));
    }
    {% else %}
    clear_counters(2u, lane);
    for (var i = tile.start + lane; i < tile.end; i += LANES) {
        let each = element(tile, i);
        if (each.present & !precedes(search.pivot, each.key)) {
            count(u32(all(each.key == search.pivot)));
        }
    }
    sync();
    for (var side = lane; side < 2u; side += LANES) {
        out_set(2u * job + side, i32(counter(side)));
    }
    {% endif %}
{% endif %}
}
