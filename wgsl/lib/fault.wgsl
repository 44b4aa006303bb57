// A kernel cannot raise. It records the first bad index, skips that element, and the next read raises.
struct Fault {
    op: atomic<u32>,
    size: u32,
    index: vec2<u32>,
}

fn report(index: vec2<u32>, size: u32) {
    if (atomicLoad(&fault.op) == 0u) {
        atomicStore(&fault.op, p.op);
        fault.size = size;
        fault.index = index;
    }
}

// Whether an index, given as its two words, lies from `lowest` up to `size`.
fn lies_within(index: vec2<u32>, lowest: i32, size: u32) -> bool {
    let low = bitcast<i32>(index.x);
    return (index.y == bitcast<u32>(low >> 31u)) & (low >= lowest) & (low < i32(size));
}

// The same, and reports it if not.
fn in_bounds(index: vec2<u32>, lowest: i32, size: u32) -> bool {
    let good = lies_within(index, lowest, size);
    if (!good) {
        report(index, size);
    }
    return good;
}
