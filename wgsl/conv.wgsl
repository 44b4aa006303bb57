{#
The three convolution passes, as problems for lib/gemm.wgsl. The batch is the group.

                   A (rows x steps)              B (steps x columns)               C
    forward        weights: outs x (ins, taps)   x: (ins, taps) x pixels of y      y
    input_grad     weights: ins x (outs, taps)   y: (outs, taps) x pixels of x     x
    weight_grad    y: outs x pixels of y         x: pixels of y x (ins, taps)      weights

B is never built. A place in it is an address and a position (y, x) in its plane, and a
position in the padding wraps around to a huge number.
#}
{% set taps = window.size[0] * window.size[1] %}
{% set bias_by_row, b_mirrored = true, which == "input_grad" %}
{% include "lib/divide.wgsl" %}

{% include "lib/gemm.wgsl" %}


const STRIDE = vec2({{ window.stride[0] }}u, {{ window.stride[1] }}u);
const PADDING = vec2({{ window.padding[0] }}u, {{ window.padding[1] }}u);
const DILATION = vec2({{ window.dilation[0] }}u, {{ window.dilation[1] }}u);

fn x_area() -> u32 { return p.height * p.width; }
fn y_area() -> u32 { return p.rows * p.columns; }

// Splits an index over (images, height, width).
fn pixel(index: u32, height: u32, width: u32) -> vec3<u32> {
    let image = divide(index, height * width);
    let place = index - image * height * width;
    let y = divide(place, width);
    return vec3(image, y, place - y * width);
}

// The address, in channel 0, of an index over (images, area).
fn pixel_address(index: u32, area: u32, channels: u32) -> u32 {
    return index + divide(index, area) * (channels * p.batches - 1u) * area;
}

// Splits an index over (channels, taps) into the channel and the tap's offset in the image.
fn tap(index: u32) -> vec3<u32> {
    let within = index % {{ taps }}u;
    return vec3(index / {{ taps }}u, vec2(within / {{ window.size[1] }}u, within % {{ window.size[1] }}u) * DILATION);
}

{% set sparse = which == "input_grad" and window.stride != (1, 1) and not phased %}{# only some places are pixels of y #}
fn in_y(plane: u32, at: vec2<u32>) -> Place { return Place(plane{{ " + at.x * p.columns + at.y" if not sparse }}, at); }

fn a_fetch(line: Place, step: Place) -> array<T, {{ arrays.a.width }}> { return a_load(line.x + step.x); }

{% if not phased %}
fn enter(group: u32) -> u32 { return p.k; }
{% endif %}

{% if plain %}
{# Each pixel meets only itself, so every address is a channel's plus a pixel's. #}
fn channel(group: u32, channels: u32, index: u32) -> u32 { return (group * channels + index) * x_area(); }
fn b_fetch(line: Place, step: Place) -> array<T, {{ arrays.b.width }}> { return b_load(line.x + step.x); }

    {% if which == "weight_grad" %}
fn a_line(group: u32, m: u32) -> Place { return Place(channel(group, p.outs, m), 0u, 0u); }
fn a_step(k: u32) -> Place { return Place(pixel_address(k, x_area(), p.outs), 0u, 0u); }
fn b_line(group: u32, n: u32) -> Place { return Place(channel(group, p.ins, n), 0u, 0u); }
fn b_step(k: u32) -> Place { return Place(pixel_address(k, x_area(), p.ins), 0u, 0u); }
fn c_row(group: u32, m: u32) -> u32 { return (group * p.m + m) * p.n; }
fn c_column(n: u32) -> u32 { return n; }
    {% else %}
fn a_line(group: u32, m: u32) -> Place { return Place(group * p.m * p.k + m{{ " * p.k" if which == "forward" }}, 0u, 0u); }
fn a_step(k: u32) -> Place { return Place(k{{ " * p.m" if which == "input_grad" }}, 0u, 0u); }
fn b_line(group: u32, n: u32) -> Place { return Place(channel(group, p.k, 0u) + pixel_address(n, x_area(), p.k), 0u, 0u); }
fn b_step(k: u32) -> Place { return Place(k * x_area(), 0u, 0u); }
fn c_row(group: u32, m: u32) -> u32 { return channel(group, p.m, m); }
fn c_column(n: u32) -> u32 { return pixel_address(n, x_area(), p.m); }
    {% endif %}
{% elif phased %}
{# With a stride, a pixel of x meets only some of the taps. The pixels that meet the same ones are a batch of their own. #}
const PHASES = {{ window.stride[0] * window.stride[1] }}u;
const SIZE = vec2({{ window.size[0] }}u, {{ window.size[1] }}u);
var<private> phase: vec2<u32>;
var<private> first_tap: vec2<u32>;
var<private> tap_counts: vec2<u32>;

fn enter(batch: u32) -> u32 {
    phase = vec2(batch % PHASES / STRIDE.y, batch % STRIDE.y);
    first_tap = (phase + PADDING) % STRIDE;
    tap_counts = (SIZE + STRIDE - 1u - first_tap) / STRIDE;
    return p.outs * tap_counts.x * tap_counts.y;
}

fn a_line(batch: u32, m: u32) -> Place {
    return Place((batch / PHASES * p.outs * p.ins + m) * {{ taps }}u + first_tap.x * SIZE.y + first_tap.y, 0u, 0u);
}

fn a_step(k: u32) -> Place {
    let at = pixel(k, tap_counts.x, tap_counts.y);
    return Place(at.x * p.ins * {{ taps }}u + at.y * STRIDE.x * SIZE.y + at.z * STRIDE.y, 0u, 0u);
}

fn b_line(batch: u32, n: u32) -> Place {
    let at = pixel(n, p.height / STRIDE.x, p.width / STRIDE.y);
    let plane = (at.x * (p.batches / PHASES) + batch / PHASES) * p.outs * y_area();
    return in_y(plane, at.yz + (phase + PADDING) / STRIDE);
}

fn b_step(k: u32) -> Place {
    let at = pixel(k, tap_counts.x, tap_counts.y);
    return in_y(at.x * y_area(), vec2(0u) - at.yz);
}

fn c_row(batch: u32, m: u32) -> u32 { return (batch / PHASES * p.ins + m) * x_area(); }

fn c_column(n: u32) -> u32 {
    let at = pixel(n, p.height / STRIDE.x, p.width / STRIDE.y);
    let place = at.yz * STRIDE + phase;
    return at.x * (p.batches / PHASES) * p.ins * x_area() + place.x * p.width + place.y;
}
{% elif which == "input_grad" %}
    {% if reordered %}
fn a_line(group: u32, m: u32) -> Place { return Place((group * p.m + m) * p.k, 0u, 0u); }
fn a_step(k: u32) -> Place { return Place(k, 0u, 0u); }
    {% else %}
fn a_line(group: u32, m: u32) -> Place { return Place((group * p.outs * p.ins + m) * {{ taps }}u, 0u, 0u); }
fn a_step(k: u32) -> Place { return Place(k / {{ taps }}u * p.ins * {{ taps }}u + k % {{ taps }}u, 0u, 0u); }
    {% endif %}

fn b_line(group: u32, n: u32) -> Place {
    let at = pixel(n, p.height, p.width);
    return in_y((at.x * p.batches + group) * p.outs * y_area(), at.yz + PADDING);
}

fn b_step(k: u32) -> Place {
    let at = tap(k);
    return in_y(at.x * y_area(), vec2(0u) - at.yz);
}

fn c_row(group: u32, m: u32) -> u32 { return (group * p.ins + m) * x_area(); }
fn c_column(n: u32) -> u32 { return pixel_address(n, x_area(), p.ins); }
{% else %}
// The corner of the window that makes a pixel of y, and a tap's offset from that corner.
fn corner(index: u32) -> Place {
    let at = pixel(index, p.rows, p.columns);
    let start = at.yz * STRIDE - PADDING;
    return Place(at.x * p.batches * p.ins * x_area() + start.x * p.width + start.y, start);
}

fn offset(index: u32) -> Place {
    let at = tap(index);
    return Place(at.x * x_area() + at.y * p.width + at.z, at.yz);
}

fn b_line(group: u32, n: u32) -> Place {
    return {{ "corner" if which == "forward" else "offset" }}(n) + Place(group * p.ins * x_area(), 0u, 0u);
}

const B_NEXT = Place(STRIDE.y, 0u, STRIDE.y);
fn b_step(k: u32) -> Place { return {{ "offset" if which == "forward" else "corner" }}(k); }

    {% if not b_slides %}
fn b_fetch(line: Place, step: Place) -> array<T, 1> {
    let at = line + step;
    {% if window.padding == (0, 0) %}
    return b_load(at.x);
    {% else %}
    let inside = (at.y < p.height) & (at.z < p.width);
    return array(select(T(0), b_get(select(0u, at.x, inside)), inside));
    {% endif %}
}
    {% endif %}

    {% if which == "forward" %}
fn a_line(group: u32, m: u32) -> Place { return Place((group * p.m + m) * p.k, 0u, 0u); }
fn a_step(k: u32) -> Place { return Place(k, 0u, 0u); }
fn c_row(group: u32, m: u32) -> u32 { return (group * p.outs + m) * y_area(); }
fn c_column(n: u32) -> u32 { return pixel_address(n, y_area(), p.outs); }
    {% else %}
fn a_line(group: u32, m: u32) -> Place { return Place((group * p.outs + m) * y_area(), 0u, 0u); }
fn a_step(k: u32) -> Place { return Place(pixel_address(k, y_area(), p.outs), 0u, 0u); }
fn c_row(group: u32, m: u32) -> u32 { return (group * p.m + m) * p.n; }
fn c_column(n: u32) -> u32 { return n; }
    {% endif %}
{% endif %}
{% if b_slides %}
{% set run = arrays.b.width %}

fn b_window(at: Place, wanted: bool) -> array<T, {{ run + 2 }}> {
    let inside = wanted & (at.y < p.{{ "rows" if which == "input_grad" else "height" }});
    let has_left = inside & (at.z > 0u);
    let has_right = inside & (at.z + {{ run }}u < p.width);
    let middle = b_load(select(0u, at.x, inside));
    return array(
        select(T(0), b_load(select(0u, at.x - {{ run }}u, has_left))[{{ run - 1 }}], has_left),
{% for e in range(run) %}
        select(T(0), middle[{{ e }}], inside),
{% endfor %}
        select(T(0), b_load(select(0u, at.x + {{ run }}u, has_right))[0], has_right),
    );
}
{% elif which == "input_grad" and not plain %}

fn b_fetch(line: Place, step: Place) -> array<T, 1> {
    let spread = line.yz + step.yz;
    let at = spread{{ " / STRIDE" if sparse }};
    let inside = {{ "all(at * STRIDE == spread) & " if sparse }}(at.x < p.rows) & (at.y < p.columns);
    return array(select(T(0), b_get(select(0u, line.x + step.x{{ " + at.x * p.columns + at.y" if sparse }}, inside)), inside));
}
{% endif %}
{% if "bias" in arrays %}
fn bias_at(group: u32, m: u32, n: u32) -> T { return bias_get(group{{ " / PHASES" if phased }} * p.m + min(m, p.m - 1u)); }
{% endif %}
