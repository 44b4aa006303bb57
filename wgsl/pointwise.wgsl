{# Any formula over any number of strided arrays. A thread handles `p.repeat` runs of `width` elements. #}
{% from "lib/runs.wgsl" import evaluate_run %}
{% from "lib/walk.wgsl" import walk %}
{% include "lib/divide.wgsl" %}

{% include "lib/formula.wgsl" %}


fn run(index: u32) {
{{ walk(spaces, "space", "index") }}
{{ evaluate_run(arrays, type, width, sources, targets) }}
}

fn kernel(job: u32, thread: u32) {
{% if limits.software %}
    // Subgroups run one after another. Their lanes take neighbouring runs, so that the caches see one stream.
    let lane = job % {{ limits.subgroup }}u;
    let first = (job - lane) * p.repeat + lane;
    let end = min(first + p.repeat * {{ limits.subgroup }}u, p.runs);
    for (var i = first; i < end; i += {{ limits.subgroup }}u) {
        run(i * {{ width }}u);
    }
{% else %}
    if (job < p.runs) {
        run(job * {{ width }}u);
    }
{% endif %}
}
