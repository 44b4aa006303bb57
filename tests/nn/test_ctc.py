"""The CTC loss against PyTorch."""

import pytest

import gradpy
import gradpy.nn.functional as F

PADDED, JOINED, LENGTHS, DURATIONS = [[1, 1, 2], [3, -1, -1], [-1, -1, -1]], [1, 1, 2, 3], [3, 1, 0], [6, 4, 2]


@pytest.mark.parametrize(("targets", "reduction"), [(PADDED, "none"), (JOINED, "mean")])
def test_values_and_gradients(agree, device, targets, reduction):
    def run(t):
        x = t.randn(6, 3, 4).log_softmax(2).requires_grad_()
        loss = t.nn.CTCLoss(reduction=reduction)(x, t.lib.tensor(targets), DURATIONS, LENGTHS)
        return loss, t.gradients(loss, [x])

    agree(run)


@pytest.mark.parametrize("zero_infinity", [False, True])
def test_a_target_that_is_too_long(agree, device, zero_infinity):
    def run(t):
        x = t.randn(3, 2, 4, grad=True)
        lengths = t.lib.tensor([3, 3]), t.lib.tensor([3, 3])
        loss = t.F.ctc_loss(x.log_softmax(2), t.lib.tensor([[0, 0, 1], [0, 1, 2]]), *lengths, 3, "none", zero_infinity)
        return loss, t.gradients(loss, [x])

    agree(run)


def test_one_long_sequence(agree, on_cpu):
    def run(t):
        x = t.randn(300, 9, grad=True)
        loss = t.F.ctc_loss(x.log_softmax(1), t.lib.arange(40) % 8 + 1, (300,), (40,), reduction="none")
        return loss, t.gradients(loss, [x])

    agree(run, 1e-3)


def test_second_derivatives(on_cpu):
    def loss(x):
        return F.ctc_loss(x.log_softmax(2), gradpy.tensor(PADDED[:2]), [5, 3], LENGTHS[:2], reduction="none")

    assert gradpy.autograd.gradgradcheck(loss, gradpy.randn(5, 2, 4, dtype=gradpy.float64, requires_grad=True))


def test_a_time_step_is_two_launches_each_way_and_nothing_waits(launches, forbid_reads, many_bindings):
    def step(frames):
        F.ctc_loss(gradpy.randn(frames, 3, 4, requires_grad=True), gradpy.tensor(JOINED), DURATIONS, LENGTHS).backward()

    forbid_reads()
    assert launches(lambda: step(16)) - launches(lambda: step(6)) <= 4 * 10 + 2  # and a few to join the steps


def test_on_meta():
    with gradpy.device("meta"):
        x = gradpy.empty(6, 3, 4, dtype=gradpy.float16, requires_grad=True)
        F.ctc_loss(x, gradpy.tensor(JOINED), DURATIONS, LENGTHS).backward()
    assert (x.grad.shape, x.grad.dtype) == (x.shape, x.dtype)


@pytest.mark.parametrize(
    "bad",
    [(JOINED, [7, 4, 2], LENGTHS), (JOINED, [6, 4], LENGTHS), (JOINED, DURATIONS, [3, 2, 0]),
     (PADDED, DURATIONS, [4, 1, 0]), (PADDED, DURATIONS, [3, -1, 0]), (PADDED, DURATIONS, LENGTHS, 4)],
)  # fmt: skip
def test_bad_arguments(both_raise, device, bad):
    assert "ctc_loss" in both_raise(lambda t: t.F.ctc_loss(t.randn(6, 3, 4), t.lib.tensor(bad[0]), *bad[1:]).item())
