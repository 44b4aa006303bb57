"""The ways in which a script changes what a module holds, saves and loads."""

import copy

import pytest

import gradpy
from gradpy import nn

pytestmark = pytest.mark.usefixtures("on_cpu")


def test_extra_state(agree):
    def run(t):
        class Counter(t.nn.Linear):
            steps = 0

            def get_extra_state(self):
                return {"steps": self.steps}

            def set_extra_state(self, state):
                self.steps = state["steps"]

        source, target = (t.randomized(t.nn.Sequential(Counter(2, 2))) for _ in range(2))
        source[0].steps = 7
        state = source.state_dict()
        plain = t.nn.Sequential(t.nn.Linear(2, 2))
        lacking, surplus = target.load_state_dict(plain.state_dict(), False), plain.load_state_dict(state, False)
        return state, repr(lacking), repr(surplus), repr(target.load_state_dict(state)), target[0].steps

    agree(run)


def test_a_subclass_migrates_old_checkpoints(agree):
    def run(t):
        versions = []

        class Renamed(t.nn.Linear):
            _version = 3

            def _load_from_state_dict(self, state, prefix, metadata, *rest):
                versions.append(metadata.get("version"))
                if prefix + "kernel" in state:
                    state[prefix + "weight"] = state.pop(prefix + "kernel").T
                super()._load_from_state_dict(state, prefix, metadata, *rest)

        model, old = t.nn.Sequential(Renamed(3, 2)), {"0.kernel": t.randn(3, 2), "0.bias": t.randn(2)}
        model.load_state_dict(old)
        model.load_state_dict(model.state_dict())
        return versions, list(old), model.state_dict(), model.state_dict()._metadata

    agree(run)


def test_state_dict_hooks(agree):
    def run(t):
        def rename(state, old, new):
            state[new] = state.pop(old)

        model, log = t.randomized(t.nn.Sequential(t.nn.Linear(2, 2))), []
        layer = model[0]
        layer.register_state_dict_pre_hook(lambda module, *args: log.append(args))
        layer.register_state_dict_post_hook(lambda module, state, at, _: rename(state, at + "bias", at + "shift"))
        layer._register_load_state_dict_pre_hook(lambda state, at, *_: rename(state, at + "shift", at + "bias"))
        layer.register_load_state_dict_pre_hook(lambda module, state, *_: log.append((module is layer, list(state))))
        model.register_load_state_dict_post_hook(lambda module, keys: keys.unexpected_keys.clear())
        state = model.state_dict()
        return state, repr(model.load_state_dict(state | {"junk": 1})), log

    agree(run)


def test_which_keys_are_unexpected(agree):
    def run(t):
        model = t.nn.Sequential(t.nn.Linear(2, 2, bias=False), t.nn.Linear(2, 2))
        model[1] = None
        keys = ["0.weight", "0.bias", "0.weight.x", "0", "00.weight", "1.weight", "2.weight"]
        return repr(model.load_state_dict(dict.fromkeys(keys, t.randn(2, 2)), strict=False))

    agree(run)


@pytest.mark.filterwarnings("ignore:GPUs have no float64")
def test_tied_weights_stay_tied_and_add_their_gradients(agree):
    def run(t):
        def make():
            model = t.nn.Sequential(t.nn.Linear(4, 4), t.nn.Tanh(), t.nn.Linear(4, 4))
            model[2].weight = model[0].weight
            return t.randomized(model)

        model = copy.deepcopy(make().double().to(t.lib.float32))
        model.load_state_dict(make().state_dict())
        model(t.randn(8, 4)).sum().backward()
        return model[2].weight is model[0].weight, model.state_dict(), [each.grad for each in model.parameters()]

    agree(run)


@pytest.mark.filterwarnings("ignore:GPUs have no float64")
def test_type_converts_integers_too(agree):
    agree(lambda t: [t.nn.BatchNorm1d(2).type(each).state_dict() for each in (t.lib.float64, t.lib.FloatTensor)])


@pytest.mark.parametrize("name", ["half", "bfloat16"])
def test_a_module_converts_its_floats_to_16_bits(name):
    layer, dtype = getattr(nn.BatchNorm1d(2), name)(), getattr(gradpy, name)
    assert [each.dtype for each in layer.state_dict().values()] == [dtype] * 4 + [gradpy.int64]


def test_share_memory_works_on_cpu_and_says_that_a_gpu_gives_copies():
    layer = nn.Linear(2, 2, device="cpu").share_memory()
    assert all(each.is_shared() for each in layer.parameters())
    layer.cuda()
    with pytest.warns(UserWarning, match="copy"):
        assert layer.share_memory() is layer


def test_assigning_a_buffer_registers_it(agree):
    def run(t):
        model = t.nn.Module()
        model.kept, model.cache = t.nn.Buffer(t.randn(2)), t.nn.Buffer(t.randn(2), persistent=False)
        return list(model.named_buffers()), copy.deepcopy(model).state_dict()

    agree(run)


def test_set_submodule(agree, both_raise):
    def run(t, target="0.1", strict=True):
        model = t.nn.Sequential(t.nn.Sequential(t.nn.Linear(2, 2), t.nn.ReLU()))
        model.set_submodule(target, t.nn.Tanh(), strict)
        model.set_submodule("0.new", t.nn.SELU())
        return repr(model)

    agree(run)
    for target, strict in ("0.2", True), ("0.0.weight", False), ("1.0", False), ("", False):
        assert both_raise(lambda t: run(t, target, strict))  # noqa: B023


def test_lists_and_dictionaries_of_members(agree):
    def run(t):
        nn, model = t.nn, t.nn.Module()
        model.layers = nn.ModuleList(nn.Linear(2, 2) for _ in range(3))
        model.layers.insert(1, nn.ReLU())
        model.layers += [nn.Tanh()]
        del model.layers[0]
        model.heads = nn.ModuleDict({"b": nn.Linear(2, 1), "a": nn.ReLU()})
        model.heads["c"] = model.heads.pop("b")
        model.scales = nn.ParameterList([t.randn(2), nn.Parameter(t.randn(2, 3))]).append(t.randn(1))
        model.named = nn.ParameterDict({"z": t.randn(2), "y": t.randn(3)})
        parts = [model, model.layers[1:3], model.scales[1:]]
        return [repr(each) for each in parts], t.randomized(model).state_dict(), list(model.named), "a" in model.heads

    agree(run)


def test_the_paths_that_scripts_import_from():
    from gradpy.nn.modules import Conv2d, Module
    from gradpy.nn.modules.instancenorm import _InstanceNorm
    from gradpy.nn.modules.loss import _Loss, _WeightedLoss

    assert (Conv2d, Module) == (nn.Conv2d, nn.Module) and "Linear" in nn.modules.__all__
    assert issubclass(nn.InstanceNorm2d, _InstanceNorm) and issubclass(nn.CrossEntropyLoss, _WeightedLoss)
    assert _Loss(reduction="sum").reduction == "sum" and not hasattr(nn.modules, "Nothing")
