{# Moves an array into or out of the scratch buffer that an adapter with few bindings needs. #}
fn kernel(job: u32, thread: u32) {
    if (job < p.jobs) {
        out_store(job * 4u, x_load(job * 4u));
    }
}
