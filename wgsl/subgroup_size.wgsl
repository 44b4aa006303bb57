{# Counts the invocations that run as one subgroup. #}
fn kernel(job: u32, thread: u32) {
    let size = subgroupAdd(1);
    if (job == 0u) {
        out_set(0u, size);
    }
}
