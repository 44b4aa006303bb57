{#
Reads contiguous (batch, channels, pixels) images at the points of a grid. With `grad`, it gives the grid's gradient
instead; and with `places`, the pixels that each point reads and their weights, from which a scatter makes the images'.

A thread works out one point's taps, and uses them for `p.share` channels. Neighbouring threads take neighbouring
points, so stores are coalesced, and so are the loads of a smooth grid. Axis 0 is x, the fastest.
#}
{% set count = {"nearest": 1, "bilinear": 2, "bicubic": 4}[mode] %}
{% set taps = count ** rank %}
{% include "lib/divide.wgsl" %}

{% include "lib/float.wgsl" %}


// A coordinate once the padding has acted on it, and its derivative, which is 0 on the border itself.
fn brought_in(given: f32, size: f32) -> vec2<f32> {
{% if padding == "zeros" %}
    return vec2(given, 1.0);
{% else %}
    var x = given;
    var slope = 1.0;
    {% if padding == "reflection" %}
    let edge = {{ "0.0" if corners else "-0.5" }};
    let span = max(size - {{ corners | int }}.0, 1.0);
    let beyond = settled(remainder_(x - edge, 2.0 * span) - span);
    x = edge + span - abs_(beyond);
    slope = -sign_(beyond);
    {% endif %}
    return vec2(min_(max_(x, 0.0), size - 1.0), select(0.0, slope, (x > 0.0) & (x < size - 1.0)));
{% endif %}
}

{% if mode == "bicubic" %}
// Keys' filter and its derivative, within one pixel of the point and within two.
const A = -0.75;
fn near(d: f32) -> vec2<f32> { return vec2(((A + 2) * d - (A + 3)) * d * d + 1, (3 * (A + 2) * d - 2 * (A + 3)) * d); }
fn far(d: f32) -> vec2<f32> { return A * (d - 2) * vec2((d - 1) * (d - 2), 3 * d - 4); }
{% endif %}

struct Tap {
    index: u32,
    inside: bool,
    weight: f32,
    slope: f32,  // of the weight, by the grid's coordinate
}

fn taps_along(coordinate: f32, length: u32) -> array<Tap, {{ count }}> {
    let size = f32(length);
    let scale = (size - {{ corners | int }}.0) * 0.5;
    let given = settled(coordinate * scale) + (size - 1.0) * 0.5;
    let x = {{ "vec2(given, 1.0)" if mode == "bicubic" else "brought_in(given, size)" }};
    let low = {{ "round" if mode == "nearest" else "floor" }}(x.x);
    let t = settled(x.x - low);
    let lost = magnitude(x.x) >= INF;
{% set falling = "vec2(1.0, -1.0) * " %}
{% set filters = {
    "nearest": ["vec2(1.0, 0.0)"],
    "bilinear": ["vec2(1.0 - t, -1.0)", "vec2(t, 1.0)"],
    "bicubic": ["far(t + 1.0)", "near(t)", falling + "near(1.0 - t)", falling + "far(2.0 - t)"],
}[mode] %}
{% for each in filters %}
    {% set i = loop.index0 %}
    let place{{ i }} = {{ "brought_in(low + %d.0, size).x" % (i - 1) if mode == "bicubic" else "low + %d.0" % i }};
    let filter{{ i }} = {{ each }};
    let inside{{ i }} = !lost & (place{{ i }} >= 0.0) & (place{{ i }} < size);
    let tap{{ i }} = Tap(select(0u, u32(place{{ i }}), inside{{ i }}), inside{{ i }}, nan_if(lost, filter{{ i }}.x), filter{{ i }}.y * x.y * scale);
{% endfor %}
    return array({{ numbered("tap", count) | join(", ") }});
}

// The value where it counts, and otherwise 0 even for an infinity.
fn only_if(counts: bool, value: f32) -> f32 { return bitcast<f32>(select(0u, bitcast<u32>(value), counts)); }

{% macro along(axis, tap) %}axis{{ axis }}[{{ tap // count ** axis % count }}]{% endmacro %}

{# Interpolates the values from tap `first` on, over the axes up to `axis`. Along `sloped`, it differentiates. #}
{% macro blend(axis, first, sloped=none) %}
{% if axis < 0 %}value{{ first }}
{%- else %}({% for i in range(count) %}{{ " + " if i }}axis{{ axis }}[{{ i }}].{{ "slope" if axis == sloped else "weight" }} * {{ blend(axis - 1, first + i * count ** axis, sloped) }}{% endfor %})
{%- endif %}
{% endmacro %}

fn kernel(job: u32, thread: u32) {
    if (job >= p.jobs) {
        return;
    }
    let team = divide(job, p.points);
    let point = job - team * p.points;
    let image = divide(team, p.teams);
{% for axis in range(rank) %}
    let axis{{ axis }} = taps_along(grid_get((image * p.points + point) * {{ rank }}u + {{ axis }}u), p.size{{ axis }});
{% endfor %}
{% for tap in range(taps) %}
    let inside{{ tap }} = {% for axis in range(rank) %}{{ " & " if axis }}{{ along(axis, tap) }}.inside{% endfor %};
    let place{{ tap }} = {% for axis in range(rank) %}{{ " + p.size%d * (" % (axis - 1) if axis }}{{ along(axis, tap) }}.index{% endfor %}{{ ")" * (rank - 1) }};
{% endfor %}

{% if "places" in arrays %}
    // Taps that fall outside add nothing. They are spread over the image, so that no one pixel collects them all.
    let spare = point - divide(point, p.pixels) * p.pixels;
    {% for tap in range(taps) %}
    let at{{ tap }} = (image * {{ taps }}u + {{ tap }}u) * p.points + point;
    places_set(at{{ tap }}, i32(select(spare, place{{ tap }}, inside{{ tap }})));
    weights_set(at{{ tap }}, only_if(inside{{ tap }}, {% for axis in range(rank) %}{{ " * " if axis }}{{ along(axis, tap) }}.weight{% endfor %}));
    {% endfor %}
{% else %}
    var slopes = vec{{ rank }}(0.0);
    let first = image * p.channels + (team - image * p.teams) * p.share;
    for (var plane = first; plane < min(first + p.share, (image + 1u) * p.channels); plane++) {
    {% for tap in range(taps) %}
        let value{{ tap }} = only_if(inside{{ tap }}, x_get(plane * p.pixels + place{{ tap }}));
    {% endfor %}
    {% if "grad" in arrays %}
        slopes += grad_get(plane * p.points + point) * vec{{ rank }}(
        {% for axis in range(rank) %}
            {{ blend(rank - 1, 0, axis) }},
        {% endfor %}
        );
    {% else %}
        out_set(plane * p.points + point, {{ blend(rank - 1, 0) }});
    {% endif %}
    }
    {% for axis in range(rank) if "grad" in arrays %}
    out_set(job * {{ rank }}u + {{ axis }}u, slopes[{{ axis }}]);
    {% endfor %}
{% endif %}
}
