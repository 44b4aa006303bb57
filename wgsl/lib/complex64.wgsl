// Conversions of complex numbers, which have the real part first. Other types keep only that part.
alias c64 = vec2<f32>;
fn c64_of_f32(x: f32) -> c64 { return c64(x, 0.0); }
fn c64_of_i32(x: i32) -> c64 { return c64(f32(x), 0.0); }
fn c64_of_i64(x: i64) -> c64 { return c64(float_of(x), 0.0); }
fn c64_of_u64(x: i64) -> c64 { return c64(float_of_unsigned(x), 0.0); }
fn f32_of_c64(z: c64) -> f32 { return z.x; }
fn i32_of_c64(z: c64) -> i32 { return i32(z.x); }
fn i64_of_c64(z: c64) -> i64 { return long_of(z.x); }
fn u64_of_c64(z: c64) -> i64 { return unsigned_of(z.x); }
