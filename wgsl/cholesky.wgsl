{#
The Cholesky factor of the block on the diagonal from `first` to `last`, in place. Every lane works out a column's
diagonal element for itself, which saves a barrier.
#}
{% from "lib/team.wgsl" import dealt, team %}
{% include "lib/field.wgsl" %}

{{ team(lanes) }}

// An element, less what the block's earlier columns account for.
fn remaining(start: u32, row: u32, column: u32) -> T {
    var value = a_get(start + column * p.size + row);
    for (var k = p.first; k < column; k++) {
        value -= mul_(a_get(start + k * p.size + row), conjugate(a_get(start + k * p.size + column)));
    }
    return value;
}

fn work(matrix: u32, lane: u32) {
    let start = matrix * p.size * p.size;
    var failed = select(info_get(matrix), 0, p.first == 0u);
    for (var j = p.first; j < p.last; j++) {
        let square = parts(remaining(start, j, j)).x;
        let root = sqrt_(square);
        failed = select(failed, i32(j) + 1, (failed == 0) & (isnan_(square) | (square <= 0.0)));
        {{ dealt("i", "j + 1u", "p.last", lanes) }} {
            a_set(start + j * p.size + i, share_(remaining(start, i, j), root));
        }
        {{ dealt("i", "p.first", "j", lanes) }} {
            a_set(start + j * p.size + i, T());  // the product that updated the block has left values here
        }
        sync();
        if (lane == 0u) {
            a_set(start + j * p.size + j, of_real(root));
            info_set(matrix, failed);
        }
    }
}
