{# The negative log likelihood of each label, or the sum or mean of them all. #}
{% from "lib/lanes.wgsl" import across_lanes %}
{% from "lib/lookup.wgsl" import index_words %}
{% include "lib/float.wgsl" %}


// A label's loss and its weight.
fn loss(i: u32) -> vec2<f32> {
    let label = {{ index_words(arrays.labels, "i") }};
    if (all(label == p.ignore)) {
        return vec2(0.0);
    }
    if (!in_bounds(label, 0, p.classes)) {
        return vec2(0.0);
    }
    let weight = {{ "weight_get(label.x)" if "weight" in arrays else "1.0" }};
    return vec2(-weight * x_get((i / p.pixels * p.classes + label.x) * p.pixels + i % p.pixels), weight);
}

fn plus(a: vec2<f32>, b: vec2<f32>) -> vec2<f32> { return a + b; }
{{ across_lanes("lanes_sum", "vec2<f32>", "plus", lanes, threads) }}

fn kernel(job: u32, thread: u32) {
{% if reduction == "none" %}
    if (job < p.jobs) {
        out_set(job, loss(job).x);
    }
{% else %}
    var sums = vec2(0.0);
    let end = select(0u, p.count, job < p.jobs);
    for (var first = job; first < end; first += {{ 64 * lanes }}u) {
        var part = vec2(0.0);  // adding in two levels keeps the precision
        for (var i = first; i < min(first + {{ 64 * lanes }}u, end); i += {{ lanes }}u) {
            part += loss(i);
        }
        sums += part;
    }
    sums = lanes_sum(sums, thread);
    if (job == 0u) {
        out_set(0u, {{ "div_(sums.x, sums.y)" if reduction == "mean" else "sums.x" }});
        total_set(0u, sums.y);
    }
{% endif %}
}
