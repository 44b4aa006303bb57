"""`autocast`: what it casts, and the state that goes with it."""

import threading

import torch

import gradpy
import gradpy.nn.functional as F
from gradpy import amp, autocast, bfloat16, float16, float32, nn
from gradpy.amp import policies
from gradpy.utils.checkpoint import checkpoint


def test_every_listed_name_is_an_op():
    homes = gradpy, F, gradpy.linalg, gradpy.nn.functional.rnn
    assert [name for name in policies.ON_GPU | policies.ON_CPU if not any(hasattr(x, name) for x in homes)] == []


def test_ops_follow_pytorchs_cuda_lists():
    x, labels = gradpy.ones(2, 2), gradpy.tensor([0, 1])
    with autocast("cuda"):
        h = x @ x
        lower = [h, F.linear(x, x, x[0]), F.conv1d(x, x[..., None]), gradpy.einsum("ij,jk", x, x), nn.LSTM(2, 2)(x)[0]]
        lower += [h.relu(), h * 2, h.var(), h.mean(), F.dropout(h), h.addcmul(h, h), F.batch_norm(h, x[0], x[0])]
        lower += [h.sum(dtype=float16), h.clone().exp_(), gradpy.exp(h, out=h.clone()), nn.GRUCell(2, 2)(x)]
        wide = [h.sum(), h.softmax(0), h**2, 1 / h, h.exp(), F.layer_norm(h, (2,)), F.cross_entropy(h, labels)]
        wide += [h + x, h.norm(), gradpy.cat([h, x]), h[0].dot(x[0]), h.index_put((labels,), x), F.mse_loss(h, h)]
        assert (labels @ labels).dtype is gradpy.int64 and (x.cpu() @ x.cpu()).dtype is float32
    assert [each.dtype for each in lower] == [float16] * len(lower)
    assert [each.dtype for each in wide] == [float32] * len(wide)


def test_on_cpu_it_is_pytorchs():
    def run(t):
        x, functional = t.ones(2, 2, device="cpu"), t.nn.functional
        with t.autocast("cpu"):
            h = x @ x
            made = h, h.sum(), h.softmax(0), h.prod(), functional.mse_loss(h, h), functional.layer_norm(h, (2,), x[0])
            return [str(each.dtype).partition(".")[2] for each in (*made, x.double() @ x.double())]

    assert run(gradpy) == run(torch)


def test_blocks_nest_decorate_and_belong_to_their_thread():
    x, seen = gradpy.ones(1, 1), []

    def note():
        seen.append(((x @ x).dtype, gradpy.is_autocast_enabled(), gradpy.get_autocast_dtype("cuda")))

    with autocast("cuda", bfloat16):
        autocast("cuda")(note)()
        autocast("cuda", float16)(note)()
        autocast("cuda", enabled=False)(note)()
        autocast("cpu", enabled=False)(note)()
        thread = threading.Thread(target=note)
        thread.start()
        thread.join()
    note()
    on, off = (bfloat16, True, bfloat16), (float32, False, float16)
    assert seen == [on, (float16, True, float16), (float32, False, bfloat16), on, off, off]


def test_a_weight_is_cast_once_but_never_stale(gpu):
    layer, x = nn.Linear(1, 1, bias=False), gradpy.ones(1, 1, dtype=float16)
    nn.init.ones_(layer.weight)
    with autocast("cuda"):
        with gradpy.no_grad():
            layer(x)
        first, before = layer(x), gpu.stream.launches
        (first + layer(x)).backward()
        before = gpu.stream.launches
        layer(x)
        assert gpu.stream.launches == before + 1
        gradpy.optim.SGD(layer.parameters(), lr=1).step()
        assert layer(x).item() == -1 and layer.weight.grad.dtype is float32


def test_backward_is_not_cast_unless_a_function_asks():
    seen = []

    class Noting(gradpy.autograd.Function):
        @staticmethod
        @amp.custom_fwd(device_type="cuda")
        def forward(ctx, x):
            return x @ x

        @staticmethod
        @amp.custom_bwd(device_type="cuda")
        def backward(ctx, grad):
            seen.append((grad.float() @ grad.float()).dtype)
            return grad

    class Wide(Noting):
        forward = staticmethod(amp.custom_fwd(lambda ctx, x: x @ x, cast_inputs=float32))

    x = gradpy.ones(1, 1, requires_grad=True)
    x.register_hook(lambda grad: seen.append((grad @ grad).dtype))
    with autocast("cuda", bfloat16):
        narrow, wide = Noting.apply(x), Wide.apply(x.bfloat16())
        wide.backward()
    narrow.backward()
    assert (narrow.dtype, wide.dtype) == (bfloat16, float32) and seen == [float32, float32, bfloat16, float32]


def test_a_checkpoint_recomputes_in_the_same_precision():
    layer, x = nn.Sequential(nn.Linear(4, 4), nn.Tanh(), nn.Linear(4, 4)), gradpy.randn(2, 4)
    with autocast("cuda", bfloat16):
        plain, saving = layer(x), checkpoint(layer, x, use_reentrant=False)
    want, got = (gradpy.autograd.grad(each.sum(), layer[0].weight)[0] for each in (plain, saving))
    assert got.equal(want)


def test_a_compiled_function_has_a_plan_for_each_state_and_the_same_bits():
    layer, x = nn.Sequential(nn.Linear(8, 8), nn.GELU(), nn.Linear(8, 8)), gradpy.randn(4, 8)

    def function(x):
        return (layer(x) * 1.1 + 0.3).tanh().float() - x

    compiled = gradpy.compile(function)
    for dtype in [float16, bfloat16, float32] * 3:
        with autocast("cuda", dtype):
            assert function(x).equal(compiled(x))
    assert [bool(plan.replays) for plan in compiled._plans] == [True] * 3


def test_a_block_inside_a_disabled_one_resumes_in_the_outer_dtype():
    def run(t):
        x = t.ones(1, 1, device="cpu")
        with t.autocast("cpu", t.float16), t.autocast("cpu", enabled=False):
            seen = [(x @ x).dtype, t.get_autocast_dtype("cpu")]
            with t.autocast("cpu"):
                seen.append((x @ x).dtype)
        return [str(each).partition(".")[2] for each in (*seen, t.get_autocast_dtype("cpu"))]

    assert run(gradpy) == run(torch)
