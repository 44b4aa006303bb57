// A kernel cannot raise. It records the first bad index, skips that element, and the next read raises.
struct Fault {
    op: atomic<u32>,
    size: u32,
    index: vec2<u32>,
}

// Whether an index, given as its two words, lies from `lowest` up to `size`.
fn in_bounds(index: vec2<u32>, lowest: i32, size: u32) -> bool {
    let low = bitcast<i32>(index.x);
    let good = (index.y == bitcast<u32>(low >> 31u)) & (low >= lowest) & (low < i32(size));
    if (!good) {
        if (atomicLoad(&fault.op) == 0u) {
            atomicStore(&fault.op, p.op);
            fault.size = size;
            fault.index = index;
        }
    }
    return good;
}
