{# Merges each `fan` sorted runs of a row into one. `x_at` and `out_at` hold the elements' first positions. #}
{% set type = arrays.x.type %}
{% include "lib/elements.wgsl" %}


{% if arrays.x.dtype.name == "uint64" %}
fn smaller(a: T, b: T) -> bool { return less_(a ^ join(vec2(0u, 0x80000000u)), b ^ join(vec2(0u, 0x80000000u))); }
{% else %}
fn smaller(a: T, b: T) -> bool { return select(!isnan_(a), less_(a, b), ordered_(a, b)); }
{% endif %}
fn before(a: T, b: T) -> bool { return smaller({{ "b, a" if descending else "a, b" }}); }

fn kernel(job: u32, thread: u32) {
    if (job >= p.jobs) {
        return;
    }
    let i = job % p.length;
    let row = job - i;
    let own = i / p.run;
    let first = own / {{ fan }}u * {{ fan }}u;
    let value = x_get(job);
    var place = first * p.run + i % p.run;
    for (var other = first; other < first + {{ fan }}u; other++) {
        // Count the other run's elements that go first. Equal ones do if their run is the earlier.
        let start = min(other * p.run, p.length);
        var low = start;
        var high = select(min(start + p.run, p.length), start, other == own);
        while (low < high) {
            let middle = (low + high) / 2u;
            let rival = x_get(row + middle);
            let loses = select(before(rival, value), !before(value, rival), other < own);
            low = select(low, middle + 1u, loses);
            high = select(middle, high, loses);
        }
        place += low - start;
    }
    out_set(row + place, value);
    out_at_set(row + place, {{ "x_at_get(job)" if "x_at" in arrays else "join(vec2(i, 0u))" }});
}
