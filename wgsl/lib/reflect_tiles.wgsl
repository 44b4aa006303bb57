{#
Reflects lines on software adapters, where loads are slow: a thread moves tiles of 4 x 4 real elements by wide loads.
The matrix is padded to whole tiles. The lines in a tile that are not to be reflected are stored unchanged.
#}
fn four(x: array<f32, 4>) -> vec4<f32> { return vec4(x[0], x[1], x[2], x[3]); }

fn tile_at(corner: u32) -> mat4x4<f32> {
    return mat4x4({% for column in range(4) %}four(tiles_load(corner + {{ column }}u * p.rows)), {% endfor %});
}

fn elements(r: Reflector, i: u32) -> vec4<f32> {
    let all_four = vec4({% for e in range(4) %}element(r, i + {{ e }}u), {% endfor %});
    return select(all_four, vec4(0.0), i + vec4(0u, 1u, 2u, 3u) < vec4(r.head));
}

// Of the four lines that begin at `start`, those that are `wanted`.
fn reflect_tiles(r: Reflector, start: u32, of_rows: bool, wanted: vec4<bool>) {
    let stride = select(1u, p.rows, of_rows);
    let end = select(0u, p.rows, any(wanted));
    var sums = vec4(0.0);
    for (var i = r.head & ~3u; i < end; i += 4u) {
        let tile = tile_at(start + i * stride);
        let v = elements(r, i);
        sums += select(v * tile, tile * v, of_rows);
    }
    let amounts = select(vec4(0.0), sums * r.weight, wanted);
    for (var i = r.head & ~3u; i < end; i += 4u) {
        let tile = tile_at(start + i * stride);
        let v = elements(r, i);
{% for column in range(4) %}
        {
            let x = tile[{{ column }}] - select(v * amounts[{{ column }}], amounts * v[{{ column }}], of_rows);
            a_store(start + i * stride + {{ column }}u * p.rows, array(x.x, x.y, x.z, x.w));
        }
{% endfor %}
    }
}
