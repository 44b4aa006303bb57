{#
One pass of Stockham's fast Fourier transform, along the middle of (outer, length, inner) arrays. It merges transforms
of `p.done` points into ones that are `count` times as long, and needs no reordering before or after.

A thread takes `count` points that lie `p.stride` apart, so neighbouring threads load neighbours. It transforms them in
registers, as a table of `rows` by `columns`. Points from `p.given` on are zero, and results from `p.wanted` on are
dropped. In the `first` pass a thread's results are neighbours, and may be stored several at a time.
#}
{% from "lib/arrays.wgsl" import stored, to_type %}
{% set rows, columns = radix %}
{% set count = rows * columns %}
{% include "lib/divide.wgsl" %}

{% include "lib/elements.wgsl" %}


fn quarter_back(z: T) -> T { return T(z.y, -z.x); }

// A turn back by `k` parts of `parts`, where `p.unit` is a quarter of a part. Whole quarter turns are taken out in
// integers, so it is as exact at any length.
fn root(k: u32, parts: u32) -> T {
    let quarters = u32(i32(f32(i32(k)) * p.unit * (8.0 / 3.141592653589793) + 0.5));
    let r = f32(i32(4u * k - quarters * parts)) * p.unit;
    let z = r * r;
    let odd = r + r * z * (-1.0 / 6 + z * (1.0 / 120 + z * (-1.0 / 5040 + z * (1.0 / 362880))));
    let even = 1.0 + z * (-0.5 + z * (1.0 / 24 + z * (-1.0 / 720 + z * (1.0 / 40320))));
    let near = select(T(even, -odd), T(-odd, -even), (quarters & 1u) != 0u);
    return select(near, -near, (quarters & 2u) != 0u);
}

{% for n in radix | unique %}
fn transform{{ n }}({% for i in range(n) %}a{{ i }}: T, {% endfor %}) -> array<T, {{ n }}> {
    {% if n == 2 %}
    return array(a0 + a1, a0 - a1);
    {% elif n == 4 %}
    let across = quarter_back(a1 - a3);
    return array((a0 + a2) + (a1 + a3), (a0 - a2) + across, (a0 + a2) - (a1 + a3), (a0 - a2) - across);
    {% else %}
        {% set half = range(1, n // 2 + 1) %}
    // Points and results that mirror each other share their products.
        {% for k in half %}
    let even{{ k }} = a0{% for i in half %} + {{ roots[i * k % n * count // n][0] }} * (a{{ i }} + a{{ n - i }}){% endfor %};
    let odd{{ k }} = quarter_back({% for i in half %}{{ " + " if i > 1 }}{{ roots[i * k % n * count // n][1] }} * (a{{ i }} - a{{ n - i }}){% endfor %});
        {% endfor %}
    return array(
        a0{% for i in half %} + (a{{ i }} + a{{ n - i }}){% endfor %},
        {% for k in range(1, n) %}
        {{ "even%d + odd%d" % (k, k) if k in half else "even%d - odd%d" % (n - k, n - k) }},
        {% endfor %}
    );
    {% endif %}
}

{% endfor %}
fn point(first: u32, at: u32) -> T {
{% if first %}
    let value = {{ to_type("c64", arrays.x) }}(x_get(first + min(at, p.given - 1u) * p.inner));
    return select(T(0), T(value.x, value.y * p.flip), at < p.given);
{% else %}
    let value = x_get(first + at * p.inner);
    return T(value.x, value.y * p.flip);
{% endif %}
}

fn finished(value: T) -> {{ arrays.out.type }} { return {{ stored("value * T(p.gain, p.gain * p.flip)", "c64", arrays.out) }}; }

fn kernel(job: u32, thread: u32) {
    if (job >= p.jobs) {
        return;
    }
    let line = divide(job, p.inner);
    let outer = divide(line, p.stride);
    let own = line - outer * p.stride;
    let source = outer * p.given * p.inner + job - line * p.inner;
    let destination = outer * p.wanted * p.inner + job - line * p.inner;
{% if first %}
    let k = 0u;
{% else %}
    let k = own - divide(own, p.done) * p.done;
    // Each point is turned by the product of two roots, which costs less than a root of its own.
    {% for i in range(1, count) if i < columns or i % columns == 0 %}
    let root{{ i }} = root({{ i }}u * k, {{ count }}u * p.done);
    {% endfor %}
    {% for i in range(columns, count) if i % columns %}
    let root{{ i }} = mul_(root{{ i - i % columns }}, root{{ i % columns }});
    {% endfor %}
{% endif %}
{% for column in range(columns) %}
    let column{{ column }} = transform{{ rows }}(
    {% for i in range(column, count, columns) %}
        {% set value = "point(source, own + %du * p.stride)" % i %}
        {{ value if first or not i else "mul_(%s, root%d)" % (value, i) }},
    {% endfor %}
    );
{% endfor %}
    let start = (own - k) * {{ count }}u + k;
{% for row in range(rows) %}
    let row{{ row }} = transform{{ columns }}(
    {% for column in range(columns) %}
        {% set value, turn = "column%d[%d]" % (column, row), roots[row * column] %}
        {{ "mul_(%s, T(%r, %r))" % (value, turn[0], -turn[1]) if row * column else value }},
    {% endfor %}
    );
{% endfor %}
{% for i in range(0, count, arrays.out.width) %}
    if (start + {{ i }}u * p.done < p.wanted) {
        out_store(destination + (start + {{ i }}u * p.done) * p.inner, array(
    {% for e in range(i, i + arrays.out.width) %}
            finished(row{{ e % rows }}[{{ e // rows }}]),
    {% endfor %}
        ));
    }
{% endfor %}
}
