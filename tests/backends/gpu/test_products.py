"""Each kernel for products and attention, at the smallest sizes that reach it, against the cpu backend."""

import math

import pytest
from test_kernels import check, floats, integers

import gradpy
import gradpy.nn.functional as F
from gradpy.backends.gpu.kernels import tiles
from gradpy.backends.gpu.kernels.tiles import Side, Size, Tile

HARDWARE = {"software": False, "texture_bytes": 0, "workgroup_bytes": 2**15}


@pytest.fixture(params=["software", "hardware"])
def family(request, limited):
    with limited(**(HARDWARE if request.param == "hardware" else {"software": True})):
        yield


@pytest.fixture
def forced(limited, monkeypatch):
    """Every product takes this tile. The limits are new, so no other test meets those plans."""

    def force(tile, trusts):
        monkeypatch.setattr(tiles, "_slab_tiles", lambda limits, size: [tile])
        return limited(**HARDWARE, trusts=trusts, tile=tile[1:4], cores=tile.down + 100 * tile.across)

    return force


@pytest.mark.parametrize(
    ("team", "depth", "trusts"), [((16, 16), 16, False), ((16, 16), 16, True), ((8, 16), 8, False), ((4, 16), 8, False)]
)
def test_large_tiles_with_ragged_edges(forced, team, depth, trusts):
    with forced(Tile("slabs", 8, 8, depth, *team), trusts):
        check(lambda a, b, c: F.linear(a.detach(), b, c.detach()), floats(132, 38), floats(136, 38), floats(136))


def test_large_tiles_in_convolution(forced):
    with forced(Tile("slabs", 8, 8, 8, 8, 8), False):
        check(lambda x, w: F.conv2d(x, w, padding=1), floats(2, 9, 7, 6), floats(70, 9, 3, 3))


@pytest.mark.parametrize(
    "program",
    [
        (lambda a, b, c: F.linear(a, b.detach(), c.detach()), floats(1, 1030), floats(260, 1030), floats(260)),
        (lambda a, b: a @ b.detach(), floats(2, 11, 260), floats(260, 259)),
        (lambda a, b, c: F.linear(a.detach(), b.detach(), c.detach()), floats(300, 260), floats(3, 260), floats(3)),
        (lambda a, b: a.detach() @ b, floats(300, 260), floats(260)),
    ],
    ids=["one row", "few rows", "few columns", "vector"],
)
def test_thin_products(family, program):
    check(*program)


CONVOLUTIONS = {
    "1 x 1": (floats(2, 8, 4, 6), floats(12, 4, 1, 1), {"groups": 2}),
    "1 x 1 of odd sizes": (floats(2, 5, 3, 3), floats(7, 5, 1, 1), {}),
    "rows of four with a stride": (floats(2, 3, 5, 8), floats(4, 3, 3, 3), {"stride": (1, 2), "padding": 1}),
    "depthwise": (floats(2, 3, 9, 6), floats(3, 1, 3, 3), {"padding": 1, "groups": 3}),
    "depthwise with everything": (
        floats(2, 3, 14, 11),
        floats(6, 1, 3, 2),
        {"stride": (3, 2), "padding": (2, 1), "dilation": 2, "groups": 3},
    ),
    "depthwise along one row": (floats(2, 4, 1, 300), floats(4, 1, 1, 5), {"padding": (0, 4), "groups": 4}),
}


@pytest.mark.parametrize("name", CONVOLUTIONS)
def test_convolutions_with_their_own_addresses(family, name):
    x, w, options = CONVOLUTIONS[name]
    check(lambda x, w, b: F.conv2d(x, w, b, **options), x, w, floats(len(w)))


def test_transposed_depthwise_convolution_adds_its_bias(family):
    check(
        lambda x, w, b: F.conv_transpose2d(x, w, b, 2, 1, groups=3), floats(2, 3, 3, 5), floats(3, 1, 4, 4), floats(3)
    )


@pytest.mark.parametrize(("width", "size", "padding"), [(24, (3, 3), 1), (14, (2, 3), (0, 1))])
def test_convolution_that_loads_three_taps_at_once(limited, width, size, padding):
    x, w = floats(6, 38, 66, width), floats(42, 19, *size)
    with limited(software=True):
        check(lambda x, w, b: F.conv2d(x, w, b, padding=padding, groups=2), x, w, floats(42))


def test_infinity_reaches_only_the_windows_that_hold_it(limited):
    x = gradpy.zeros(8, 16, 32, 16)
    x[0, 0, 5, -1] = math.inf
    with limited(software=True):
        result = F.conv2d(x, gradpy.ones(16, 16, 3, 3), padding=1)
    assert result.isinf().sum() == result.count_nonzero() == 16 * 3 * 2


def test_a_row_times_a_matrix_too_large_for_a_texture(gpu, limited):
    with limited(texture_bytes=2**17 * bool(gpu.limits.texture_bytes)):
        check(lambda a, b, c: F.linear(a, b.detach(), c.detach()), floats(1, 48), floats(1001, 48), floats(1001))


def test_input_gradient_with_reordered_weights(gpu):
    check(lambda x, w: F.conv2d(x, w.detach(), padding=1, groups=2), floats(4, 64, 16, 16), floats(64, 32, 3, 3))


@pytest.mark.parametrize(
    "size",
    [
        (1, 4096, 4096, 4096),
        (1, 256, 768, 768),
        (1, 64, 576, 50000),
        (96, 128, 64, 128),
        (1, 1, 4096, 4096),
        (1, 8, 768, 3072),
    ],
)
def test_products_fill_the_chip(gpu, limited, size):
    with limited(**HARDWARE):
        tile, chunk = tiles.choose(gpu.limits, Size(*size), Side(gradpy.ones(1)._array.layout))
    assert tile.total(Size(*size)) * math.ceil(size[3] / chunk) * tile.threads >= 8192


def attention(**options):
    return lambda *inputs: F.scaled_dot_product_attention(*inputs, **options)


def heads(*shapes):
    return [floats(i + 1, *shape)[i] for i, shape in enumerate(shapes)]


ATTENTIONS = {
    "several tiles": (attention(is_causal=True), *heads((2, 70, 24), (2, 75, 24), (2, 75, 36))),
    "widest": (attention(), *heads((20, 128), (35, 128), (35, 128))),
    "odd widths": (attention(), *heads((2, 18, 5), (2, 3, 5), (2, 3, 7))),
    "one query and a long cache": (attention(), *heads((2, 1, 8), (2, 700, 8), (2, 700, 8))),
    "split and causal": (attention(is_causal=True), *heads((300, 4), (300, 4), (300, 4))),
    "grouped heads with a boolean mask": (
        lambda q, k, v, mask: attention(enable_gqa=True)(q, k, v, mask > 1),
        *heads((2, 4, 18, 8), (2, 2, 19, 8), (2, 2, 19, 8)),
        integers(3, 4, 18, 19),
    ),
    "shared keys with a float mask": (
        lambda q, k, v, mask: attention()(q, k, v, mask.detach()),
        *heads((3, 18, 8), (1, 300, 8), (300, 8), (18, 300)),
    ),
}


@pytest.mark.parametrize("name", ATTENTIONS)
def test_attention(family, name):
    check(*ATTENTIONS[name])


def test_attention_with_its_steps_written_out(limited):
    with limited(**HARDWARE, large_work=0):
        check(lambda *inputs: attention(is_causal=True)(*inputs).detach(), *heads((70, 24), (75, 24), (75, 36)))


def test_dropout_in_attention_is_that_of_the_composed_form(family):
    def run(mask):
        gradpy.manual_seed(0)
        inputs = [gradpy.randn(2, 18, 8, requires_grad=True) for _ in range(3)]
        result = F.scaled_dot_product_attention(*inputs, mask, dropout_p=0.3)
        return result, *gradpy.autograd.grad(result, inputs, gradpy.randn(2, 18, 8))

    gradpy.testing.assert_close(run(None), run(gradpy.zeros(18, 18, requires_grad=True)))


def test_dropout_in_attention_is_independent_and_unbiased(device):
    kept = (
        F.scaled_dot_product_attention(gradpy.zeros(2000, 4), gradpy.zeros(64, 4), gradpy.eye(64), dropout_p=0.25) * 48
    )
    assert kept.round().unique().tolist() == [0, 1] and abs(kept.mean().item() - 0.75) < 0.01
    centred = kept - 0.75
    assert (centred.T @ centred / 2000 / 0.1875 - gradpy.eye(64)).abs().max() < 0.15


def test_attention_stores_no_scores():
    q = gradpy.randn(4, 512, 8, requires_grad=True)
    k, mask = gradpy.randn(2, 512, 8, requires_grad=True), gradpy.ones(512, 512, dtype=gradpy.bool)
    gradpy.cuda.reset_peak_memory_stats()
    before = gradpy.cuda.memory_allocated()
    F.scaled_dot_product_attention(q, k, k, mask, dropout_p=0.1, enable_gqa=True).sum().backward()
    assert gradpy.cuda.max_memory_allocated() - before < 2 * 512 * 512 * 4
