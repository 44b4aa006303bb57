{#
Makes the (key, position) pairs that a radix sort moves. A 64-bit key is sorted a word at a time, so its high word
comes in the order that the low word left in `sorted`.
#}
{% include "lib/divide.wgsl" %}

{% include "lib/keys.wgsl" %}


fn kernel(job: u32, thread: u32) {
    if (job >= p.jobs) {
        return;
    }
    let row = divide(job, p.length) * p.length;
    let position = {{ "u32(sorted_load(2u * job)[1])" if "sorted" in arrays else "job - row" }};
    let key = key_of(x_get(row + position)).{{ "y" if "sorted" in arrays else "x" }};
    pairs_store(2u * job, array(bitcast<i32>(key), i32(position)));
}
