{# Random numbers that depend only on the seed, the draw and the element's position. #}
{% include "lib/float.wgsl" %}


// Threefry-4x32 with 12 rounds (Salmon et al., "Parallel random numbers: as easy as 1, 2, 3").
// Unlike Philox, it needs no 64-bit multiply.
fn threefry(counter: vec4<u32>) -> vec4<u32> {
    let key = array(p.seed.x, p.seed.y, 0u, 0u, 0x1bd11bdau ^ p.seed.x ^ p.seed.y);
    var x = counter + vec4(key[0], key[1], key[2], key[3]);
{% set turns = [(10, 26), (11, 21), (13, 27), (23, 5), (6, 20), (17, 11), (25, 10), (18, 20)] %}
{% for round in range(12) %}
    {% for to, from in (("xy", "zw") if round % 2 == 0 else ("xw", "zy")) %}
        {% set turn = turns[round % 8][loop.index0] %}
    x.{{ to }} += x.{{ from }};
    x.{{ from }} = ((x.{{ from }} << {{ turn }}u) | (x.{{ from }} >> {{ 32 - turn }}u)) ^ x.{{ to }};
    {% endfor %}
    {% if round % 4 == 3 %}
        {% set n = round // 4 + 1 %}
    x += vec4(key[{{ n % 5 }}], key[{{ (n + 1) % 5 }}], key[{{ (n + 2) % 5 }}], key[{{ (n + 3) % 5 }}] + {{ n }}u);
    {% endif %}
{% endfor %}
    return x;
}

fn kernel(job: u32, thread: u32) {
    if (job >= p.jobs) {
        return;
    }
    let bits = threefry(vec4(job, 0u, p.draw));
{% if distribution == "bits" %}
    let high = threefry(vec4(job, 1u, p.draw)) >> vec4(1u);
    let v = array({% for e in range(4) %}join(vec2(bits[{{ e }}], high[{{ e }}])), {% endfor %});
{% else %}
    let u = vec4<f32>(vec4<i32>(bits >> vec4(8u))) * (1.0 / 16777216);
    {% if distribution == "uniform" %}
    let v = u;
    {% else %}
    // Box-Muller
    let radius = sqrt(-2.0 * vec2(log_(1.0 - u.x), log_(1.0 - u.y)));
    let angle = (u.zw - 0.5) * 6.283185307179586;
    let v = vec4(radius * cos(angle), radius * sin(angle));
    {% endif %}
{% endif %}
    out_store(job * 4u, array(v[0], v[1], v[2], v[3]));
}
