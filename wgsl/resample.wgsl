{#
Weighted sums of nearby elements in contiguous (planes, height, width) arrays: down the rows, along the columns, or
both at once. Each axis has a table of places and one of weights, with a row for each tap.

A thread makes one run of neighbouring results, and the next thread the next run, so loads and stores are coalesced.
It makes that run in `depth` planes, which share its loads from the tables. Nothing is scattered: a gradient is the
same kernel with transposed tables. `blend` says how taps are joined: a picked element is copied, and an average is
one sum and one division, so that it is exact wherever it can be.
#}
{% set run = arrays.out.width %}
{% set rows, columns = "row_places" in arrays, "column_places" in arrays %}
{% include "lib/divide.wgsl" %}

{% include "lib/float.wgsl" %}


// An unused tap must not turn the infinity that it happens to point at into NaN.
fn weighted(total: f32, value: f32, weight: f32) -> f32 {
    let used = bitcast<f32>(select(0u, bitcast<u32>(value), weight != 0.0));
{% if blend == "pick" %}
    return value;
{% elif blend == "average" %}
    return total + used;
{% else %}
    return total + weight * used;
{% endif %}
}

fn kernel(job: u32, thread: u32) {
    if (job >= p.jobs) {
        return;
    }
    let line = divide(job * {{ run }}u, p.columns);
    let column = job * {{ run }}u - line * p.columns;
    let stack = divide(line, p.rows);
    let row = line - stack * p.rows;
{% for d in range(depth) %}
    let plane{{ d }} = min(stack * {{ depth }}u + {{ d }}u, p.planes - 1u);
    {% for e in range(run) %}
    var total{{ d }}_{{ e }} = 0.0;
    {% endfor %}
{% endfor %}
    // The largest weights, which tell an average what to divide by.
    var row_share = {{ "0.0" if rows else "1.0" }};
{% for e in range(run) %}
    var column_share{{ e }} = {{ "0.0" if columns else "1.0" }};
{% endfor %}

{% if rows %}
    for (var down = row; down < p.row_taps * p.rows; down += p.rows) {
        let source = u32(row_places_get(down));
        let share = row_weights_get(down);
        row_share = max(row_share, share);
{% else %}
    {
        let source = row;
{% endif %}
{% for d in range(depth) %}
        let start{{ d }} = (plane{{ d }} * p.height + source) * p.width;
    {% if columns %}
        {% for e in range(run) %}
        var value{{ d }}_{{ e }} = 0.0;
        {% endfor %}
    {% else %}
        let values{{ d }} = x_load(start{{ d }} + column);
        {% for e in range(run) %}
        let value{{ d }}_{{ e }} = values{{ d }}[{{ e }}];
        {% endfor %}
    {% endif %}
{% endfor %}
{% if columns %}
        for (var along = column; along < p.column_taps * p.columns; along += p.columns) {
            let places = column_places_load(along);
            let weights = column_weights_load(along);
    {% for e in range(run) %}
            column_share{{ e }} = max(column_share{{ e }}, weights[{{ e }}]);
    {% endfor %}
    {% for d in range(depth) %}
        {% for e in range(run) %}
            value{{ d }}_{{ e }} = weighted(value{{ d }}_{{ e }}, x_get(start{{ d }} + u32(places[{{ e }}])), weights[{{ e }}]);
        {% endfor %}
    {% endfor %}
        }
{% endif %}
{% for d in range(depth) %}
    {% for e in range(run) %}
        {% set total, value = "total%d_%d" % (d, e), "value%d_%d" % (d, e) %}
        {{ total }} = {{ "weighted(%s, %s, share)" % (total, value) if rows else value }};
    {% endfor %}
{% endfor %}
    }

{% for e in range(run) if blend == "average" %}
    let count{{ e }} = round(1.0 / row_share) * round(1.0 / column_share{{ e }});
    {% for d in range(depth) %}
    total{{ d }}_{{ e }} = div_(total{{ d }}_{{ e }}, count{{ e }});
    {% endfor %}
{% endfor %}
{% for d in range(depth) %}
    if (stack * {{ depth }}u + {{ d }}u < p.planes) {
        out_store((plane{{ d }} * p.rows + row) * p.columns + column, array({{ numbered("total%d_" % d, run) | join(", ") }}));
    }
{% endfor %}
}
