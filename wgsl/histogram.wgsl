{# Each team counts how often each number below `p.size` occurs in its tile. Others are left out. #}
{% set x = arrays.x %}
{% include "lib/bins.wgsl" %}


fn count_within(bin: vec2<u32>) {
    if ((bin.y == 0u) & (bin.x < p.size)) {
        count(bin.x);
    }
}

fn team(tile: u32, lane: u32) {
    clear_counters(p.size, lane);
    let end = min((tile + 1u) * p.tile, p.length);
    for (var i = tile * p.tile + lane * {{ x.width }}u; i < end; i += LANES * {{ x.width }}u) {
        let values = x_load(i);
{% for e in range(x.width) %}
        count_within(halves({{ "widen" if x.type == "i32" }}(values[{{ e }}])));
{% endfor %}
    }
    sync();
    for (var bin = lane; bin < p.size; bin += LANES) {
        out_set(tile * p.size + bin, i32(counter(bin)));
    }
}
