{#
Copies `parts` arrays side by side into the rows of `out`. Part `i` fills the runs from the end of the one before it
up to `p.end{i}`. The number of parts is rounded up with empty ones, so that few kernels serve every list.
#}
{% set width = arrays.out.width %}
{% include "lib/divide.wgsl" %}


{% macro start(i) %}{{ "p.end%d" % (i - 1) if i else "0u" }}{% endmacro %}
{% macro length(i) %}(p.end{{ i }} - {{ start(i) }}){% endmacro %}
{% macro load(i, row, run) %}
part{{ i }}_load({{ row }} * {{ "p.stride%d" % i if strided else length(i) ~ " * %du" % width }} + {{ run }} * {{ width }}u)
{%- endmacro %}

fn kernel(job: u32, thread: u32) {
{% if repeat == 1 %}
    // A thread for each run of the result, in its order, so stores are coalesced however narrow the parts are.
    if (job >= p.jobs) {
        return;
    }
    let row = divide(job, p.end{{ parts - 1 }});
    let run = job - row * p.end{{ parts - 1 }};
    var values: array<{{ arrays.out.type }}, {{ width }}>;
    {% for i in range(parts) %}
    if (run - {{ start(i) }} < {{ length(i) }}) {
        values = {{ load(i, "row", "(run - %s)" % start(i)) }};
    }
    {% endfor %}
    out_store(p.first + row * p.stride + run * {{ width }}u, values);
{% else %}
    // A software adapter pays for every branch, taken or not. So a subgroup stays in one part for many runs.
    {% set stretch = repeat * limits.subgroup %}
    var team = job / {{ limits.subgroup }}u;  // counted from the start of the part, so it wraps around to a huge number
    {% for i in range(parts) %}
    {
        let runs = p.rows * {{ length(i) }};
        let teams = (runs + {{ stretch - 1 }}u) / {{ stretch }}u;
        let end = select(0u, min((team + 1u) * {{ stretch }}u, runs), team < teams);
        for (var at = team * {{ stretch }}u + job % {{ limits.subgroup }}u; at < end; at += {{ limits.subgroup }}u) {
            let row = divide(at, {{ length(i) }});
            let run = at - row * {{ length(i) }};
            out_store(p.first + row * p.stride + ({{ start(i) }} + run) * {{ width }}u, {{ load(i, "row", "run") }});
        }
        team -= teams;
    }
    {% endfor %}
{% endif %}
}
