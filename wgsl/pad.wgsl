{#
Pads the last `rank` dimensions of a contiguous array. A thread writes one run of the result, which may go on into the
next row, so stores are wide however odd the rows' length.
#}
{% set width = arrays.out.width %}
{% include "lib/divide.wgsl" %}


// The place in a dimension of `size` that `at` copies. In a constant's padding it lies outside.
fn source(at: i32, size: i32) -> u32 {
{% if how == "reflect" %}
    return u32(min(abs(at), 2 * (size - 1) - at));
{% elif how == "replicate" %}
    return u32(clamp(at, 0, size - 1));
{% elif how == "circular" %}
    return u32(at + size * (i32(at < 0) - i32(at >= size)));
{% else %}
    return u32(at);
{% endif %}
}

fn kernel(job: u32, thread: u32) {
    if (job >= p.jobs) {
        return;
    }
    var plane = job * {{ width }}u;
{% for d in range(rank) | reverse %}
    let outer{{ d }} = divide(plane, p.padded{{ d }});
    var i{{ d }} = plane - outer{{ d }} * p.padded{{ d }};
    plane = outer{{ d }};
{% endfor %}
    var address: u32;
    var inside: bool;
    var carry: bool;
{% for e in range(width) %}
    address = plane;
    inside = true;
    {% for d in range(rank) %}
    let at{{ e }}_{{ d }} = source(i32(i{{ d }} - p.before{{ d }}), i32(p.size{{ d }}));
    address = address * p.size{{ d }} + at{{ e }}_{{ d }};
    inside &= {{ "at%d_%d < p.size%d" % (e, d, d) if how == "constant" else "true" }};
    {% endfor %}
    let value{{ e }} = select(p.value, x_get(select(0u, address, inside)), inside);
    carry = true;
    {% for d in range(rank) | reverse %}
    i{{ d }} += u32(carry);
    carry = i{{ d }} == p.padded{{ d }};
    i{{ d }} = select(i{{ d }}, 0u, carry);
    {% endfor %}
    plane += u32(carry);
{% endfor %}
    out_store(job * {{ width }}u, array({{ numbered("value", width) | join(", ") }}));
}
