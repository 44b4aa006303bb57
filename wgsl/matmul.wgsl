{# Batched matmul over any strides, as a problem for lib/gemm.wgsl. If the operands are `swapped`, C is stored transposed. #}
{% from "lib/walk.wgsl" import walk %}
{% set bias_by_row = swapped %}
{% include "lib/divide.wgsl" %}

{% include "lib/gemm.wgsl" %}


{% for name in "ab" %}
fn {{ name }}_line(batch: u32, line: u32) -> Place {
{{ walk(spaces, "batch", "batch") }}
    return Place(batch_{{ name }} + line * p.{{ name }}_line, 0u, 0u);
}

fn {{ name }}_step(k: u32) -> Place { return Place(k * p.{{ name }}_step, 0u, 0u); }

fn {{ name }}_fetch(line: Place, step: Place) -> array<T, {{ arrays[name].width }}> {
    return {{ name }}_load(line.x + step.x);
}

{% endfor %}
fn enter(batch: u32) -> u32 { return p.k; }
fn c_row(batch: u32, m: u32) -> u32 { return batch * p.m * p.n + m{{ " * p.n" if not swapped }}; }
fn c_column(n: u32) -> u32 { return n{{ " * p.m" if swapped }}; }
{% if "bias" in arrays %}
fn bias_at(batch: u32, m: u32, n: u32) -> T { return bias_get({{ "min(m, p.m - 1u)" if swapped else "min(n, p.n - 1u)" }}); }
{% endif %}
