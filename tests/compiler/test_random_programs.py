"""Hypothesis looks for a program, or a sequence of changes, on which compiled and eager differ."""

import copy
import warnings

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gradpy
import gradpy.nn.functional as F
from gradpy import nn, optim


def in_place(a, b):
    a = a.clone()
    before = a + b
    a[1:3].mul_(b[:2]).add_(1)
    return a - before


def shifted_onto_itself(a, b):
    a = a + 1
    a[:, 1:] = a[:, :-1].clone() * b[:, 1:]
    return a


def updated_in_turn(a, b):
    a, b = a.detach().clone(), b.detach().clone()
    a.add_(b.T)
    b.mul_(a)
    a.diagonal().zero_()
    a[::2].sub_(b[1::2])
    return a.T.sin_() + b


def filled_in_parts(a, b):
    out = gradpy.zeros(4, 4)
    before = out + a
    out[0] = 2
    out.view(-1)[3:7] += b[1]
    return out * before


def masked_in_place(a, b):
    mask = a > 0
    mask |= b.T > 1
    return a.clone().masked_fill_(mask, 0.5) * mask.sum(0) + (mask + mask)


# Each takes two 4 x 4 tensors and gives a third.
OPS = [
    lambda a, b: a + b,
    lambda a, b: a * b - 0.5,
    lambda a, b: a.T * 2 + b,
    lambda a, b: a / (b.abs() + 1),
    lambda a, b: a.tanh(),
    lambda a, b: a.relu() + gradpy.ones(4, 4) * 3,
    lambda a, b: (a @ b).clamp(-3, 3),
    lambda a, b: F.linear(a, b, b[0]).sigmoid(),
    lambda a, b: gradpy.where(a > b, a, -b),
    lambda a, b: ((a > 0) & (b < 0)).float() + a,
    lambda a, b: (a * 3).long().remainder(3).float() + b,
    lambda a, b: (a * 100).byte().add(200).float() * b / 256,
    lambda a, b: a - b.mean(0),
    lambda a, b: a * b[:, :1] + a.sum(),
    lambda a, b: a.softmax(1) * b,
    lambda a, b: (a.reshape(2, 8) * 2).view(4, 2, 2).permute(2, 0, 1).sin().reshape(4, 4),
    lambda a, b: gradpy.cat([a[:1] + 1, b[1:] * 2]),
    lambda a, b: a[b.argmax(1)] + gradpy.arange(4),
    lambda a, b: F.dropout(a, 0.5),
    lambda a, b: F.conv2d(a[None, None], b[None, None, :3, :3], padding=1)[0, 0].relu(),
    lambda a, b: a.detach().clone().copy_(b[0]).neg_(),
    lambda a, b: a.cumsum(0).tanh() - b.flip(1).roll(1, 0),
    lambda a, b: a.sort(1).values * b.max(0, keepdim=True).values.tanh(),
    lambda a, b: gradpy.zeros(4, 4).index_add(0, gradpy.tensor([1, 3, 0, 2]), a) + b.gather(1, a.argsort(1)),
    lambda a, b: F.layer_norm(a, (4,), b[0], b[1]).tril(),
    lambda a, b: F.pad(F.max_pool2d(a[None], 2)[0], (1, 1, 1, 1), value=0.5) + b,
    lambda a, b: (a[:, :0] @ b[:0] + a[:0].sum()) + b[0].expand(4, 4) * 2,
    lambda a, b: (a.view_as(a)[None] @ gradpy.stack([b, b.T])).transpose(1, 2).tanh().sum(0),
    lambda a, b: (gradpy.full((4, 4), 2.7).int() * 3 + (a * 2).int()).float() / gradpy.full((4,), 3),
    lambda a, b: gradpy.addmm(a, a.tanh(), b.T.tanh(), beta=0.5).mul_(0.5).T,
    lambda a, b: gradpy.ones(4, 4).bool().float() * a + gradpy.rand(4, 1) + F.cross_entropy(a, b.argmin(1)),
    updated_in_turn,
    filled_in_parts,
    masked_in_place,
    in_place,
    shifted_onto_itself,
]

numbers = st.integers(0, 20)
programs = st.lists(st.tuples(st.sampled_from(OPS), numbers, numbers), min_size=1, max_size=10)


def examples(device, on_gpu):
    """Each new fused kernel takes time to compile, so the GPU runs fewer. The passes are the same on both."""
    scale = settings.default.max_examples // 25
    return settings(max_examples=scale * (on_gpu if device == "gpu" else 50))


def test_random_programs(same_as_eager, device):
    @examples(device, 12)
    @given(programs, st.sets(numbers, max_size=3), st.sampled_from(["inside", "outside", "none"]), st.booleans())
    def check(program, returned, backward, writes_input):
        def script(compile):
            weight, state = gradpy.randn(4, 4, requires_grad=backward != "none"), gradpy.randn(4, 4)

            @compile
            def function(x):
                values = [x, state.clone(), weight]
                for op, first, second in program:
                    values.append(op(values[-1 - first % len(values)], values[-1 - second % len(values)]))
                loss = (values[-1] * weight).sum()
                if backward == "inside":
                    loss.backward()
                if writes_input:
                    state.T.lerp_(values[-1].detach(), 0.5)
                return loss, [values[each % len(values)] for each in sorted(returned)]

            for _ in range(4):
                loss, values = function(gradpy.randn(4, 4))
                if backward == "outside":
                    loss.backward()
                yield loss, values, state.clone(), copy.deepcopy(weight.grad)

        assert same_as_eager(script) >= 2

    check()


class Run:
    """A training run, with a method for each change that a script may make between two steps."""

    def __init__(self, compile, kind):
        self.model = nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1d(8), nn.Tanh(), nn.Dropout(0.3), nn.Linear(8, 3))
        options = {"momentum": 0.9} if kind is optim.SGD else {}
        self.optimizer = kind(self.model.parameters(), lr=0.05, **options)
        self.scheduler = optim.lr_scheduler.ExponentialLR(self.optimizer, 0.7)
        self.size, self.smoothing, self.grad_mode = 6, 0.0, True
        self.compiled = compile(self.step)
        self.save()

    def step(self, x, y, smoothing):
        self.optimizer.zero_grad()
        loss = F.cross_entropy(self.model(x), y, label_smoothing=smoothing)
        if loss.requires_grad:
            loss.backward()
            nn.utils.clip_grad_value_(self.model.parameters(), 0.2)
            self.optimizer.step()
        return loss

    def call(self):
        with gradpy.set_grad_enabled(self.grad_mode):
            return self.compiled(gradpy.randn(self.size, 4), gradpy.randint(3, (self.size,)), self.smoothing)

    def schedule(self):
        self.scheduler.step()

    def decay(self):
        self.optimizer.param_groups[0]["weight_decay"] = 0.1 - self.optimizer.param_groups[0]["weight_decay"]

    def switch_mode(self):
        self.model.train(not self.model.training)

    def switch_grad_mode(self):
        self.grad_mode = not self.grad_mode

    def freeze(self):
        self.model[0].requires_grad_(not self.model[0].weight.requires_grad)

    def replace_parameter(self):
        self.model[4].weight = nn.Parameter(gradpy.randn(3, 8))

    def replace_data(self):
        self.model[0].weight.data = gradpy.randn(4, 8).T

    def replace_layer(self):
        self.model[2] = nn.ReLU() if isinstance(self.model[2], nn.Tanh) else nn.Tanh()

    def replace_optimizer(self):
        self.optimizer = type(self.optimizer)(self.model.parameters(), lr=0.02)

    def change_dropout(self):
        self.model[3].p = 0.8 - self.model[3].p

    def change_argument(self):
        self.smoothing = 0.1 - self.smoothing

    def change_batch(self):
        self.size = 8 - self.size

    def reseed(self):
        gradpy.manual_seed(5)

    def eager_step(self):
        self.step(gradpy.randn(3, 4), gradpy.randint(3, (3,)), 0.0)

    def save(self):
        self.saved = copy.deepcopy((self.model.state_dict(), self.optimizer.state_dict()))

    def load(self):
        self.model.load_state_dict(self.saved[0])
        self.optimizer.load_state_dict(self.saved[1])


CHANGES = [name for name in vars(Run) if name[0] != "_" and name not in ("step", "call")]


@pytest.mark.parametrize("kind", [optim.Adam, optim.SGD])
def test_random_changes_between_steps(same_as_eager, device, kind):
    @examples(device, 5)
    @given(st.lists(st.tuples(st.sampled_from(CHANGES), st.integers(0, 3)), min_size=1, max_size=8))
    def check(changes):
        def script(compile):
            run = Run(compile, kind)
            yield [run.call() for _ in range(3)]
            for change, calls in changes:
                getattr(run, change)()
                yield [run.call() for _ in range(calls)], copy.deepcopy([each.grad for each in run.model.parameters()])
            yield run.model.state_dict(), run.optimizer.state_dict()

        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*keeps changing")
            assert same_as_eager(script)

    check()
