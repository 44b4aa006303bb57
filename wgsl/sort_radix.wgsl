{#
One pass of a stable radix sort over (key, position) pairs, by the byte at `p.shift`. A pair is one 8-byte access.

Without `ends`, each team counts its tile's digits into `out`, as (row, digit, tile). The running totals of those are
`ends`, and say where each tile's share of each digit goes. With them, the teams move their pairs there, or only the
positions if `out` is int64. No team waits for another, which WebGPU could not promise to end.
#}
{% include "lib/bins.wgsl" %}


fn digit_of(pair: array<i32, 2>) -> u32 { return (bitcast<u32>(pair[0]) >> p.shift) & 255u; }

fn team(job: u32, lane: u32) {
    let row = job / p.tiles;
    let tile = job % p.tiles;
    let start = row * p.length + tile * p.tile;
    let end = min(start + p.tile, (row + 1u) * p.length);
    let shares = row * 256u * p.tiles;
{% if "ends" not in arrays %}
    clear_counters(256u, lane);
    for (var i = start + lane; i < end; i += LANES) {
        count(digit_of(pairs_load(2u * i)));
    }
    sync();
    for (var digit = lane; digit < 256u; digit += LANES) {
        out_set(shares + digit * p.tiles + tile, i32(counter(digit)));
    }
{% else %}
    for (var digit = lane; digit < 256u; digit += LANES) {
        let share = digit * p.tiles + tile;
        set_counter(digit, select(u32(ends_get(shares + max(share, 1u) - 1u)), 0u, share == 0u));
    }
    for (var first = start; first < end; first += LANES) {
        let present = first + lane < end;
        let pair = pairs_load(2u * min(first + lane, end - 1u));
        let place = row * p.length + claim(digit_of(pair), present, lane);
        if (present) {
            {{ "out_set(place, widen(pair[1]))" if arrays.out.type == "i64" else "out_store(2u * place, pair)" }};
        }
    }
{% endif %}
}
