"""safetensors, torchinfo, einops, skorch and stable-baselines3."""

import pickle

import einops
import numpy as np
import pytest
import safetensors.torch
import skorch
import stable_baselines3
import torch
import torchinfo
from einops.layers.torch import EinMix, Reduce
from inputs import DEVICE, filled, gradient_norm, normal, probe
from torch import nn


@pytest.mark.parametrize(
    "dtype",
    ["float64", "float32", "float16", "bfloat16", "float8_e4m3fn", "int64", "int8", "uint8", "bool", "complex64"],
)
@pytest.mark.parametrize("backend", ["mmap", "pread"])
def test_safetensors(dtype, backend):
    x = normal(4, 6).abs().to(getattr(torch, dtype))
    safetensors.torch.save_file({"x": x, "one": x[0, 0].clone(), "none": x[:0].clone()}, "a")
    with safetensors.safe_open("a", "pt", DEVICE, backend=backend) as file:
        found = [file.get_tensor("x"), file.get_slice("x")[1:3, 2:], file.get_tensor("one"), file.get_tensor("none")]
    found.append(safetensors.torch.load(safetensors.torch.save({"x": x}))["x"])
    assert [(each.dtype, each.tolist()) for each in found] == [
        (x.dtype, each.tolist()) for each in (x, x[1:3, 2:], x[0, 0], x[:0], x)
    ]


def test_safetensors_sees_ties():
    model = nn.Sequential(nn.Embedding(3, 2), nn.Linear(2, 3)).to(DEVICE)
    model[1].weight = model[0].weight
    with pytest.raises(RuntimeError, match="share memory"):
        safetensors.torch.save_file(model.state_dict(), "a")
    safetensors.torch.save_model(model, "a")
    assert sorted(safetensors.torch.load_file("a")) == ["0.weight", "1.bias"]


def test_torchinfo(expect):
    layers = [nn.Conv1d(2, 8, 3), nn.Linear(8, 8), nn.TransformerEncoderLayer(8, 2, 16), nn.LSTM(8, 4)]
    summary = torchinfo.summary(nn.Sequential(*layers), (2, 2, 10), verbose=0)
    assert "LSTM" in str(summary)
    expect(summary.total_params, summary.total_mult_adds, summary.total_output_bytes)


def test_einops(expect):
    model = filled(nn.Sequential(EinMix("b t c -> b t d", "c d", "d", c=4, d=6), Reduce("b (t 2) d -> b t d", "max")))
    output = einops.repeat(model(normal(2, 4, 4)), "b t d -> (t 2) (b d)")
    expect(output, einops.einsum(output, output, "i k, j k -> i j"), gradient_norm(model, probe(output)))


def test_skorch(expect):
    x = normal(24, 4).cpu().numpy()
    steps = [
        skorch.callbacks.GradientNormClipping(1.0),
        skorch.callbacks.LRScheduler("StepLR", step_size=1),
        skorch.callbacks.Checkpoint(monitor=None),
    ]
    net = skorch.NeuralNetClassifier(
        filled(nn.Linear(4, 3)), criterion=nn.CrossEntropyLoss, max_epochs=2, device=DEVICE, callbacks=steps
    )
    net.fit(x, x[:, :3].argmax(1)).load_params(checkpoint=steps[-1])
    expect(net.history[:, "valid_loss"], pickle.loads(pickle.dumps(net)).predict_proba(x)[0])


@pytest.mark.parametrize("name", ["PPO", "A2C", "DQN", "SAC", "TD3"])
def test_stable_baselines3(name):
    kind, on_policy = getattr(stable_baselines3, name), name in ("PPO", "A2C")
    game = "Pendulum-v1" if name in ("SAC", "TD3") else "CartPole-v1"
    options = {"n_steps": 8} if on_policy else {"learning_starts": 8, "buffer_size": 32, "batch_size": 4}
    model = kind("MlpPolicy", game, policy_kwargs={"net_arch": [8]}, tensorboard_log="logs", **options)
    before = model.policy.parameters_to_vector()
    model.learn(16).save("m")
    after = kind.load("m").policy.parameters_to_vector()
    assert model.device.type == DEVICE and np.array_equal(after, model.policy.parameters_to_vector())
    assert not np.array_equal(before, after)
