// 64-bit integer arithmetic for adapters that have none.

fn add_(a: T, b: T) -> T { return a + b + vec2(0u, u32(a.x + b.x < a.x)); }
fn sub_(a: T, b: T) -> T { return a - b - vec2(0u, u32(a.x < b.x)); }
fn below(a: T, b: T) -> bool { return select(a.y < b.y, a.x < b.x, a.y == b.y); }  // as unsigned numbers
fn less_(a: T, b: T) -> bool { return below(a ^ vec2(0u, 0x80000000u), b ^ vec2(0u, 0x80000000u)); }

// WGSL has no high half of a product, so the low words are multiplied in 16-bit digits.
fn mul_(a: T, b: T) -> T {
    let left = vec2(a.x & 0xffffu, a.x >> 16u);
    let right = vec2(b.x & 0xffffu, b.x >> 16u);
    let first = left.y * right.x + ((left.x * right.x) >> 16u);
    let second = left.x * right.y + (first & 0xffffu);
    return vec2(a.x * b.x, left.y * right.y + (first >> 16u) + (second >> 16u) + a.x * b.y + a.y * b.x);
}

// The count is below 32.
fn shifted_left(a: T, count: u32) -> T { return vec2(a.x << count, (a.y << count) | ((a.x >> 1u) >> (31u - count))); }

fn shifted_right(a: T, count: u32) -> T {
    return vec2((a.x >> count) | ((a.y << 1u) << (31u - count)), bitcast<u32>(bitcast<i32>(a.y) >> count));
}

// Long division, one bit a turn. The quotient moves into `digits` as the dividend moves out.
fn div_(a: T, b: T) -> T {
    var digits = negated_if(is_negative(a), a);
    let divisor = negated_if(is_negative(b), b);
    if ((digits.y | divisor.y) == 0u) {
        digits.x /= divisor.x;
    } else {
        var left = vec2(0u);
        for (var turn = 0u; turn < 64u; turn++) {
            left = shifted_left(left, 1u) | vec2(digits.y >> 31u, 0u);
            let fits = !below(left, divisor);
            digits = shifted_left(digits, 1u) | vec2(u32(fits), 0u);
            left = select(left, sub_(left, divisor), fits);
        }
    }
    return negated_if(is_negative(a) != is_negative(b), digits);
}
