{#
The positions of a row's first `p.k` elements in sorted order, for up to `slots` of them. One thread reads the row once,
and keeps the best so far in registers, in order. Each element goes in at its place, and the last falls out.
#}
{% include "lib/keys.wgsl" %}


fn kernel(row: u32, thread: u32) {
    if (row >= p.jobs) {
        return;
    }
{% for s in range(slots) %}
    var key{{ s }} = vec2(0u);
    var position{{ s }} = 0u;
{% endfor %}
    for (var i = 0u; i < p.length; i++) {
        let key = key_of(x_get(row * p.length + i));
{% for s in range(slots) %}
        let beats{{ s }} = (i <= {{ s }}u) | precedes(key, key{{ s }});
{% endfor %}
{% for s in range(slots - 1, 0, -1) %}
        key{{ s }} = select(select(key{{ s }}, key, beats{{ s }}), key{{ s - 1 }}, beats{{ s - 1 }});
        position{{ s }} = select(select(position{{ s }}, i, beats{{ s }}), position{{ s - 1 }}, beats{{ s - 1 }});
{% endfor %}
        key0 = select(key0, key, beats0);
        position0 = select(position0, i, beats0);
    }
{% for s in range(slots) %}
    if ({{ s }}u < p.k) {
        let earlier = 0u{% for t in range(slots) if t != s %} + u32(({{ t }}u < p.k) & (position{{ t }} < position{{ s }})){% endfor %};
        out_set(row * p.k + earlier, {{ "widen" if arrays.out.type == "i64" }}(i32(position{{ s }})));
    }
{% endfor %}
}
