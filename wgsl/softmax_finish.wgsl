{#
The results of a softmax or its gradient, once statistics.wgsl has left two numbers about each row. Any thread can then
make any run, so the arrays are walked in the order of memory.

Along the last dimension, a run may end in the next row, which keeps loads wide for a vocabulary of any size. The last
run may pass the end of the array, but not of its buffer.
#}
{% from "lib/softmax.wgsl" import result %}
{% set width = arrays.x.width %}
{% include "lib/divide.wgsl" %}

{% include "lib/float.wgsl" %}


fn run(address: u32) {
    let x = x_load(address);
{% if "grad" in arrays %}
    let g = grad_load(address);
{% endif %}
    let outer = divide(address, p.length * p.inner);
{% for name in ("peak", "total") if name in arrays %}
    {% if across %}
    let {{ name }} = {{ name }}_load(outer * p.inner + address - divide(address, p.inner) * p.inner);
    {% else %}
    let {{ name }}s = vec2({{ name }}_get(outer), {{ name }}_get(min(outer + 1u, p.outer - 1u)));
    let {{ name }} = array(
        {% for e in range(width) %}
        select({{ name }}s.x, {{ name }}s.y, address + {{ e }}u >= (outer + 1u) * p.length),
        {% endfor %}
    );
    {% endif %}
{% endfor %}
    out_store(address, array(
{% for e in range(width) %}
        {{ result(log, "grad" in arrays, e, "peak[%d]" % e, "total[%d]" % e) }},
{% endfor %}
    ));
}

fn kernel(job: u32, thread: u32) {
    // Starting a thread is slow in software, so there the lanes of a subgroup share a stretch of runs.
    let first = (job - job % {{ lanes }}u) * {{ repeat }}u + job % {{ lanes }}u;
    for (var i = first; i < min(first + {{ repeat * lanes }}u, p.runs); i += {{ lanes }}u) {
        run(i * {{ width }}u);
    }
}
