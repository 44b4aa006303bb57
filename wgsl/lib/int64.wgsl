// Conversions of 64-bit integers. In memory and among the parameters, one is two words, the low one first.
{% if limits.int64 %}
fn join(words: vec2<u32>) -> i64 { return bitcast<i64>(u64(words.x) | (u64(words.y) << 32u)); }
fn halves(x: i64) -> vec2<u32> { return vec2(u32(bitcast<u64>(x)), u32(bitcast<u64>(x) >> 32u)); }
fn float_of(x: i64) -> f32 { return f32(x); }
fn float_of_unsigned(x: i64) -> f32 { return f32(bitcast<u64>(x)); }
fn long_of(x: f32) -> i64 { return i64(x); }
fn unsigned_of(x: f32) -> i64 { return bitcast<i64>(u64(x)); }
{% else %}
// This adapter has none, so it stays two words in registers too.
alias i64 = vec2<u32>;
fn join(words: vec2<u32>) -> i64 { return words; }
fn halves(x: i64) -> vec2<u32> { return x; }
fn is_negative(x: i64) -> bool { return x.y >= 0x80000000u; }
fn negated_if(condition: bool, x: i64) -> i64 { return select(x, vec2(0u - x.x, ~x.y + u32(x.x == 0u)), condition); }

fn float_of(x: i64) -> f32 {
    return float_of_unsigned(negated_if(is_negative(x), x)) * select(1.0, -1.0, is_negative(x));
}

// The first 32 bits, and a last one that says whether any others are set, round as the whole number does.
fn float_of_unsigned(x: i64) -> f32 {
    let zeros = countLeadingZeros(x.y | 1u);
    let first = (x.y << zeros) | ((x.x >> 1u) >> (31u - zeros)) | u32((x.x << zeros) != 0u);
    return select(f32(first) * from_bits((159u - zeros) << 23u), f32(x.x), x.y == 0u);
}

fn long_of(x: f32) -> i64 { return negated_if(x < 0.0, unsigned_of(abs(x))); }

fn unsigned_of(x: f32) -> i64 {
    let high = floor(x * (1.0 / 4294967296.0));
    return vec2(u32(x - high * 4294967296.0), u32(high));
}
{% endif %}

// On Mesa 22.3, `i64(x) < 0` is false for every i32, so the sign is extended by hand.
fn widen(x: i32) -> i64 { return join(vec2(bitcast<u32>(x), 0u - (bitcast<u32>(x) >> 31u))); }
fn low_word(x: i64) -> i32 { return bitcast<i32>(halves(x).x); }
