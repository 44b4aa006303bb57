"""Choosing an adapter, and the command that lists them."""

import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from gradpy import accelerator
from gradpy.backends.gpu.runtime import adapters, workers

SHOW_DEVICE = "import gradpy; print(gradpy.ones(1).device)"
NO_ADAPTERS = "from gradpy.backends.gpu.runtime import adapters; adapters.ranked = lambda found: []\n"


def python(*arguments, device=""):
    environment = os.environ | {"GRADPY_DEVICE": device}
    return subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True, timeout=120)


def adapter(kind, api, number):
    info = {"adapter_type": kind, "backend_type": api, "vendor_id": 1, "device_id": number}
    return SimpleNamespace(info=info, features={"immediates"})


def test_hardware_comes_first_and_each_gpu_is_listed_once():
    software, integrated = adapter("CPU", "Vulkan", 0), adapter("IntegratedGPU", "Metal", 1)
    first, twin = adapter("DiscreteGPU", "Vulkan", 2), adapter("DiscreteGPU", "Vulkan", 2)
    found = [adapter("CPU", "OpenGL", 0), software, integrated, adapter("DiscreteGPU", "D3D12", 2), first, twin]
    assert list(map(id, adapters.ranked(found))) == list(map(id, [first, twin, integrated, software]))


def test_devices_command():
    result = python("-m", "gradpy", "devices")
    assert f"gpu:0  {accelerator.get_device_name(0)}  (in use)" in result.stdout
    assert "largest tensor" in result.stdout
    assert result.stderr == ""


@pytest.mark.parametrize(("setting", "chosen"), [("cpu", "cpu"), ("0", "gpu:0"), ("name", "gpu:0")])
def test_environment_variable_picks_the_device(setting, chosen):
    setting = accelerator.get_device_name(0)[:6].upper() if setting == "name" else setting
    assert python("-c", SHOW_DEVICE, device=setting).stdout.strip() == chosen


def test_unknown_adapter_is_refused_with_the_choices():
    for arguments in ("-c", SHOW_DEVICE), ("-m", "gradpy", "devices"):
        result = python(*arguments, device="no such card")
        assert result.returncode == 1
        assert "matches no adapter. This machine has gpu:0" in result.stderr


def test_without_an_adapter_tensors_live_on_cpu():
    result = python("-c", f"{NO_ADAPTERS}{SHOW_DEVICE}; gradpy.ones(1); gradpy.ones(1, device='gpu')")
    assert result.stdout.strip() == "cpu"
    assert result.stderr.count("Until then, tensors live on cpu") == 1
    assert "RuntimeError: gradpy found no GPU adapter" in result.stderr


def test_lavapipes_workers_get_a_core_each_only_if_there_is_one_for_each():
    names = dict(enumerate(["python", "llvmpipe-0", "llvmpipe-1", "python", "python", "python:disk$0", "python"]))
    assert workers.assignments(names, [4, 6]) == [(3, 4), (4, 6)]
    assert workers.assignments(names, [4]) == workers.assignments(names, [1, 2, 3]) == []
