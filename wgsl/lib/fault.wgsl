// A kernel cannot raise. It records the first bad index, skips that element, and the next read raises.
struct Fault {
    op: atomic<u32>,
    size: u32,
    index: vec2<u32>,
}

{% set Index = "i64" if limits.int64 else "i32" %}
alias Index = {{ Index }};

// Whether `index` lies from `lowest` up to `size`.
fn in_bounds(index: Index, lowest: Index, size: u32) -> bool {
    let good = index >= lowest && index < Index(size);
    if (!good) {
        if (atomicLoad(&fault.op) == 0u) {
            atomicStore(&fault.op, p.op);
            fault.size = size;
            fault.index = vec2(u32(i32(index)), u32(i32((index >> 31u) >> 1u)));
        }
    }
    return good;
}
