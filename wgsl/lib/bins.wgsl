{#
`bins` counters for a team, which takes one tile of a row (see `team_plan` in teams.py). The template defines
`fn team(tile: u32, lane: u32)`, and visits the tile in rounds of LANES neighbouring elements.

On hardware a team is a workgroup: its loads are coalesced, and it counts with integer atomics in workgroup memory.
On a software adapter, where barriers and atomics are slow, it is one thread with counters of its own. They are not
a private array, which lavapipe takes seconds to compile.

`claim` is `count` in order: it returns what the counter would have held had the lanes come one by one. It serves
the first `claimable` counters. All lanes must call it, and `sync`, together.
#}
{% if limits.software %}
const LANES = 1u;
var<workgroup> counters: array<u32, {{ bins * threads }}>;
var<private> own: u32;  // the thread's number

fn sync() {}
fn counter(bin: u32) -> u32 { return counters[bin * {{ threads }}u + own]; }
fn set_counter(bin: u32, value: u32) { counters[bin * {{ threads }}u + own] = value; }
fn count(bin: u32) { counters[bin * {{ threads }}u + own]++; }

fn claim(bin: u32, wanted: bool, lane: u32) -> u32 {
    let before = counter(bin);
    set_counter(bin, before + u32(wanted));
    return before;
}

fn kernel(job: u32, thread: u32) {
    own = thread;
    if (job < p.jobs) {
        team(job, 0u);
    }
}
{% else %}
const LANES = {{ threads }}u;
var<workgroup> counters: array<atomic<u32>, {{ bins }}>;

fn sync() { workgroupBarrier(); }
fn counter(bin: u32) -> u32 { return atomicLoad(&counters[bin]); }
fn set_counter(bin: u32, value: u32) { atomicStore(&counters[bin], value); }
fn count(bin: u32) { atomicAdd(&counters[bin], 1u); }

    {% if claimable %}
// For each counter a bit for each lane, which stands in for a subgroup's ballot. Counters lie in different banks.
var<workgroup> claims: array<atomic<u32>, {{ claimable * threads // 32 }}>;

fn claim(bin: u32, wanted: bool, lane: u32) -> u32 {
    let own = lane / 32u * {{ claimable }}u + bin;
    let bit = 1u << (lane % 32u);
    if (wanted) {
        atomicOr(&claims[own], bit);
    }
    sync();
    var before = counter(bin) + countOneBits(atomicLoad(&claims[own]) & (bit - 1u));
        {% for word in range(threads // 32 - 1) %}
    before += select(0u, countOneBits(atomicLoad(&claims[{{ word * claimable }}u + bin])), {{ word }}u < lane / 32u);
        {% endfor %}
    sync();
    if (lane < {{ claimable }}u) {
        var total = counter(lane);
        {% for word in range(threads // 32) %}
        total += countOneBits(atomicExchange(&claims[{{ word * claimable }}u + lane], 0u));
        {% endfor %}
        set_counter(lane, total);
    }
    sync();
    return before;
}
    {% endif %}

fn kernel(group: u32, thread: u32) {
    {% if claimable %}
    for (var i = thread; i < {{ claimable * threads // 32 }}u; i += LANES) {
        atomicStore(&claims[i], 0u);
    }
    sync();
    {% endif %}
    team(group, thread);
}
{% endif %}

// This wgpu does not clear workgroup memory by itself.
fn clear_counters(bins: u32, lane: u32) {
    sync();
    for (var bin = lane; bin < bins; bin += LANES) {
        set_counter(bin, 0u);
    }
    sync();
}
