{# Nothing but multiply-adds. Independent chains hide their latency, and factors that differ by thread cannot be folded. #}
{% set unrolled = 32 %}
fn kernel(job: u32, thread: u32) {
    let a = 0.5 + f32(thread) / 1024.0;
    let b = f32(job);
{% for i in range(chains) %}
    var x{{ i }} = a + {{ i }}.0;
{% endfor %}
    for (var turn = 0u; turn < {{ turns // unrolled }}u; turn++) {
{% for _ in range(unrolled) %}
    {% for i in range(chains) %}
        x{{ i }} = fma(x{{ i }}, a, b);
    {% endfor %}
{% endfor %}
    }
    out_set(job, x{{ range(chains) | join(" + x") }});
}
