{# Folds `p.count` copies of a table into it, in order. #}
{% include "lib/fold.wgsl" %}


fn kernel(job: u32, thread: u32) {
    if (job >= p.jobs) {
        return;
    }
    let address = job * {{ arrays.table.width }}u;
    var total = table_load(address);
    for (var copy = 0u; copy < p.count; copy++) {
        total = fold(total, copies_load(copy * p.size + address));
    }
    table_store(address, total);
}
