{# Nothing but loads and stores. The jobs fill their workgroups, so none is spare. #}
fn kernel(job: u32, thread: u32) {
    let address = job * {{ arrays.x.width }}u;
    out_store(address, x_load(address));
}
