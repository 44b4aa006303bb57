{# Batched matmul over any strides, as a problem for lib/gemm.wgsl. #}
{% from "lib/walk.wgsl" import walk %}
{% set bias_by_row = false %}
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
fn c_row(batch: u32, m: u32) -> u32 { return (batch * p.m + m) * p.n; }
fn c_column(n: u32) -> u32 { return n; }
{% if "bias" in arrays %}
fn bias_at(batch: u32, m: u32, n: u32) -> T { return bias_get(min(n, p.n - 1u)); }
{% endif %}
