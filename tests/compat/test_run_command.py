"""`gradpy run`, in real processes. PyTorch is installed here, and must not be the one that is imported."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize("command", ["module", "script"])
def test_script_gets_its_arguments_folder_and_exit_code(run, tmp_path, command):
    (tmp_path / "my scripts").mkdir()
    (tmp_path / "my scripts" / "model.py").write_text("import torch\nx = torch.ones(2)")
    code = "import sys, model; print(__name__, sys.argv[1:], model.x.is_cuda); sys.exit(3)"
    result = run(code, "--help", "--", "a b", command=command)
    assert (result.stdout.strip(), result.returncode) == ("__main__ ['--help', '--', 'a b'] True", 3)


def test_every_way_to_import_gives_gradpys_own_objects(printed):
    code = """
        import torch.nn.functional as F
        import torch, torch.nn.parallel, torch.backends.cudnn as cudnn, torch.multiprocessing as mp, torch.onnx
        import torch.utils.data, torch.utils.data.distributed, torch.distributed
        import torchvision.datasets as datasets
        from torch import *
        from torch.autograd import Variable
        from torch.cuda.amp import GradScaler
        from torch.nn.modules.module import Module
        from torch.nn.parameter import Parameter
        from torch.optim.lr_scheduler import StepLR
        from torch.optim.optimizer import Optimizer
        import gradpy, multiprocessing, sys
        assert F is gradpy.nn.functional and torch.nn is nn is gradpy.nn and Module is nn.Module
        assert datasets.MNIST is gradpy.vision.datasets.MNIST and Tensor is gradpy.Tensor
        assert mp.Process is multiprocessing.Process
        assert F.__name__ == "gradpy.nn.functional" and "torch._C" not in sys.modules
        assert not torch.distributed.is_initialized() and torch.version.cuda is None
        print(torch.__version__)
    """
    assert printed(code) == "2.13.0+gradpy"


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("import torch; torch.nested", "AttributeError: gradpy, which stands for PyTorch here, has no torch.nested"),
        ("from torch.utils.benchmark import Timer", "has no torch.utils.benchmark"),
        ("import torch.package.x", "ModuleNotFoundError: gradpy, which stands for PyTorch here, has no torch.package"),
        (
            "import torch; torch.jit.trace(abs, ())",
            "NotImplementedError: gradpy, which stands for PyTorch here, has no",
        ),
        ("import torch; torch.nn.Linear3d", "'gradpy.nn' has no attribute 'Linear3d'"),
    ],
)
def test_what_is_lacking_is_named(run, code, error):
    result = run(code)
    assert result.returncode == 1 and error in result.stderr
    assert "train.py" in result.stderr and "runpy" not in result.stderr


def test_spawned_processes_see_gradpy_too(printed):
    code = """
        import multiprocessing, torch

        def version():
            return torch.__version__, torch.arange(2, device="cpu")

        if __name__ == "__main__":
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                name, values = pool.apply(version)
            print(name, values.tolist())
    """
    assert printed(code) == "2.13.0+gradpy [0, 1]"


def test_missing_script():
    result = subprocess.run([sys.executable, "-m", "gradpy", "run", "nowhere.py"], capture_output=True, text=True)
    assert (result.returncode, result.stderr.strip()) == (1, "gradpy run: there is no file 'nowhere.py'")


@pytest.mark.parametrize("options", [["--default-device", "cpu"], ["--default-device=cpu"]])
def test_default_device_cpu(printed, options):
    code = """
        import sys, torch
        x = torch.ones(1)
        print(sys.argv[1:], torch.get_default_device(), torch.cuda.is_available(), x, x.cuda())
        torch.set_default_device("cuda")
        assert torch.ones(1).is_cuda
        torch.set_default_device(None)
        assert torch.nn.Linear(1, 1).weight.is_cpu
        torch.set_default_tensor_type("torch.cuda.FloatTensor")
        assert torch.ones(1).is_cuda
        torch.set_default_tensor_type("torch.FloatTensor")
        assert torch.ones(1).is_cpu
    """
    assert printed(code, "--default-device", "x", options=options) == (
        "['--default-device', 'x'] cpu True tensor([1.]) tensor([1.], device='cuda:0')"
    )


def test_the_option_after_the_script_is_the_scripts(printed):
    assert printed("import torch; print(torch.ones(1).device)", "--default-device", "cpu") == "cuda:0"


@pytest.mark.parametrize("options", [["--default-device", "tpu"], ["--default-device"], ["--default", "cpu"]])
def test_bad_options(run, options):
    result = run("print('ran')", options=options)
    assert (result.returncode, result.stdout) == (2, "")


def test_children_follow_the_default_device_and_the_spelling(printed):
    code = """
        import multiprocessing, subprocess, sys, torch

        AT_IMPORT = torch.ones(1)

        def describe(*ignored):
            return f"{AT_IMPORT.device} {torch.ones(1).device} {AT_IMPORT.dtype} {torch.device(0)}"

        if __name__ == "__main__":
            for method in "spawn", "forkserver", "fork":
                with multiprocessing.get_context(method).Pool(1) as pool:
                    print(pool.apply(describe))
            options = {"num_workers": 1, "collate_fn": describe, "multiprocessing_context": "spawn"}
            print(*torch.utils.data.DataLoader([0], **options), flush=True)
            child = "import torch, train; assert 'gradpy' in torch.__version__; print(train.describe())"
            subprocess.run([sys.executable, "-c", child], cwd=sys.path[0], check=True)
    """
    assert printed(code, options=["--default-device", "cpu"]).splitlines() == ["cpu cpu torch.float32 cuda:0"] * 5


def test_a_child_without_gradpy_keeps_its_own_torch(printed, tmp_path):
    (tmp_path / "theirs").mkdir()
    (tmp_path / "theirs" / "torch.py").write_text("owner = 'theirs'")
    code = """
        import os, subprocess, sys
        os.environ["PYTHONPATH"] = os.environ["PYTHONPATH"].split(os.pathsep)[0] + os.pathsep + "theirs"
        subprocess.run([sys.executable, "-S", "-c", "import torch; print(torch.owner)"], check=True)
    """
    assert printed(code) == "theirs"
