{# values[i] = table[indices[i]] #}
{% from "lib/lookup.wgsl" import lookup %}
{% from "lib/walk.wgsl" import walk %}
{% include "lib/divide.wgsl" %}


fn kernel(job: u32, thread: u32) {
    if (job >= p.jobs) {
        return;
    }
{{ walk(spaces, "space", "job * %du" % arrays["values"].width) }}
{{ lookup(arrays, indices, wrap, ["space"]) }}
    if (valid) {
        values_store(space_values, table_load(space_table + jump));
    }
}
