{# Joins the results that attention got from each chunk of the keys, each weighted by its share of the softmax. #}
{% from "lib/walk.wgsl" import walk %}
{% include "lib/divide.wgsl" %}

{% include "lib/float.wgsl" %}


fn kernel(job: u32, thread: u32) {
    if (job >= p.jobs) {
        return;
    }
    let query = divide(job, p.width);
{{ walk(spaces, "space", "job") }}
    var peak = summaries_load(query * 4u)[0];
    for (var split = 1u; split < p.splits; split++) {
        peak = max_(peak, summaries_load((split * p.queries + query) * 4u)[0]);
    }
    var sum = 0.0;
    var divisor = 0.0;
    for (var split = 0u; split < p.splits; split++) {
        let found = summaries_load((split * p.queries + query) * 4u);
        let share = select(0.0, div_(exp_(found[0] - peak), found[1]), nonzero_(found[1]));
        sum += share * partial_get(split * p.jobs + space_out);
        divisor += share;
    }
    let inverse = select(0.0, div_(1.0, divisor), nonzero_(divisor));
    out_set(space_out, sum * inverse);
    if (job == query * p.width) {
        summary_store(query * 4u, array(peak, inverse, 0.0, 0.0));
    }
}
