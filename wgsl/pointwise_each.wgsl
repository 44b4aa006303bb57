{#
One formula over several sets of contiguous arrays, which take consecutive jobs. `lanes` threads work side by side on
`repeat` runs each. A software adapter enters every set's loop, but leaves at once those that are not its own.
#}
{% from "lib/runs.wgsl" import evaluate_run %}
{% include "lib/formula.wgsl" %}


fn kernel(job: u32, thread: u32) {
    let lane = job % {{ lanes }}u;
    var team = job / {{ lanes }}u;  // counted from the start of the set, so it wraps around to a huge number
{% for width, sources, targets in sets %}
    {
    let teams = (p.runs{{ loop.index0 }} + {{ lanes * repeat - 1 }}u) / {{ lanes * repeat }}u;
    let end = select(0u, min((team + 1u) * {{ lanes * repeat }}u, p.runs{{ loop.index0 }}), team < teams);
    for (var i = team * {{ lanes * repeat }}u + lane; i < end; i += {{ lanes }}u) {
    let index = i * {{ width }}u;
{{ evaluate_run(arrays, type, width, sources, targets) }}
    }
    team -= teams;
    }
{% endfor %}
}
