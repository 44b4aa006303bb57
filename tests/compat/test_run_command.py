"""`gradpy run`, in real processes. PyTorch is installed here, and must not be the one that is imported."""

import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

COMMANDS = {"module": [sys.executable, "-m", "gradpy"], "script": [Path(sys.executable).with_name("gradpy")]}


@pytest.fixture
def run(tmp_path):
    def run(code, *arguments, command="module"):
        script = tmp_path / "my scripts" / "train.py"
        script.parent.mkdir(exist_ok=True)
        script.write_text(textwrap.dedent(code))
        line = [*COMMANDS[command], "run", script, *arguments]
        return subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, timeout=120)

    return run


def output(result):
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


@pytest.mark.parametrize("command", COMMANDS)
def test_script_gets_its_arguments_folder_and_exit_code(run, tmp_path, command):
    (tmp_path / "my scripts").mkdir()
    (tmp_path / "my scripts" / "model.py").write_text("import torch\nx = torch.ones(2)")
    code = "import sys, model; print(__name__, sys.argv[1:], model.x.is_cuda); sys.exit(3)"
    result = run(code, "--help", "--", "a b", command=command)
    assert (result.stdout.strip(), result.returncode) == ("__main__ ['--help', '--', 'a b'] True", 3)


def test_every_way_to_import_gives_gradpys_own_objects(run):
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
    assert output(run(code)) == "2.13.0+gradpy"


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("import torch; torch.fft.fft", "AttributeError: gradpy, which stands for PyTorch here, has no torch.fft"),
        ("from torch.utils.tensorboard import SummaryWriter", "has no torch.utils.tensorboard"),
        ("import torch.fx.graph", "ModuleNotFoundError: gradpy, which stands for PyTorch here, has no torch.fx"),
        ("import torch.onnx; torch.onnx.export()", "has no torch.onnx.export"),
        ("import torch; torch.nn.CTCLoss", "'gradpy.nn' has no attribute 'CTCLoss'"),
    ],
)
def test_what_is_lacking_is_named(run, code, error):
    result = run(code)
    assert result.returncode == 1 and error in result.stderr
    assert "train.py" in result.stderr and "runpy" not in result.stderr


def test_spawned_processes_see_gradpy_too(run):
    code = """
        import multiprocessing, torch

        def version():
            return torch.__version__, torch.arange(2, device="cpu")

        if __name__ == "__main__":
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                name, values = pool.apply(version)
            print(name, values.tolist())
    """
    assert output(run(code)) == "2.13.0+gradpy [0, 1]"


def test_missing_script():
    result = subprocess.run([*COMMANDS["module"], "run", "nowhere.py"], capture_output=True, text=True)
    assert (result.returncode, result.stderr.strip()) == (1, "gradpy run: there is no file 'nowhere.py'")


def test_pytorchs_other_module_paths(run):
    code = """
        from torch.nn.utils.weight_norm import weight_norm
        import importlib, torch, torch.multiprocessing as mp
        from gradpy.compat import paths
        assert torch.optim.swa_utils.AveragedModel
        for name in (*paths.ELSEWHERE, *paths.HOLLOW):
            importlib.import_module(name)
        from torch.cuda.amp.autocast_mode import autocast
        from torch.nn.modules.upsampling import Upsample
        from torch.nn.attention import SDPBackend, sdpa_kernel
        from torch.utils.hooks import RemovableHandle
        assert torch.nn.utils.weight_norm is weight_norm and mp.get_context("spawn") and torch.__version__ > "2.4"
        mp.set_sharing_strategy("file_system")

        @torch.jit.script
        def twice(x):
            return torch._foreach_mul([torch.special.expit(x)], 2)[0]

        with sdpa_kernel(SDPBackend.MATH):
            print(twice(torch.zeros(())).item())
    """
    assert output(run(code)) == "1.0"
