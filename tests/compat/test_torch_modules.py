"""Which modules `torch` has under `gradpy run`."""

from pathlib import Path

from gradpy import compat


def test_every_file_under_compat_imports_at_its_path(printed):
    folder = Path(compat.__file__).parent
    files = [each.relative_to(folder).with_suffix("") for each in folder.glob("torch*/**/*.py")]
    names = [".".join(each.parts).removesuffix(".__init__") for each in files]
    code = "import importlib, sys; print(*(importlib.import_module(name).__name__ for name in sys.argv[1:]))"
    assert "torch.jit" in names and printed(code, *names).split() == names


def test_other_paths(printed):
    code = """
        from torch.nn.utils.weight_norm import weight_norm
        from torch.autograd.gradcheck import gradcheck
        import gradpy, torch, torch._tensor, torch.multiprocessing as mp
        from torch.backends import cudnn
        from torch.cuda.amp.autocast_mode import autocast
        from torch.nn.attention import SDPBackend, sdpa_kernel
        from torch.nn.modules import Linear
        from torch.utils import model_zoo
        from torchvision import models
        from torchvision.transforms.transforms import Compose
        assert torch.nn.utils.weight_norm is weight_norm and torch.autograd.gradcheck is gradcheck
        assert torch.optim.swa_utils is gradpy.optim.swa_utils and cudnn is gradpy.backends.cudnn
        assert torch.utils.data._utils.collate.default_collate and torch.autograd.grad_mode and torch.utils.hooks
        assert mp.get_context("spawn") and torch.__version__ > "2.4" and not torch.xpu.is_available()
        mp.set_sharing_strategy("file_system")
        torch._dynamo.config.suppress_errors = torch._inductor.config.fx_graph_cache = True

        @torch.compile
        @torch.jit.script
        def twice(x):
            return x if torch.jit.is_scripting() else torch._foreach_mul([torch.special.expit(x)], 2)[0]

        with sdpa_kernel(SDPBackend.MATH):
            print({twice(torch.zeros(())).item() for _ in range(4)})
    """
    assert printed(code) == "{1.0}"


def test_internals_do_not_show(printed):
    code = """
        import importlib, pytest, torch
        for name in (
            "ops.base", "core", "core.dtypes", "engine", "formula", "primitives", "compat", "compat.runner",
            "inspection", "tuning", "settings", "tensor", "__main__", "backends.gpu", "backends.meta",
            "backends.registry", "compiler.recorder", "_dynamo.recorder",
        ):
            with pytest.raises(ModuleNotFoundError, match="has no torch"):
                importlib.import_module(f"torch.{name}")
        assert not any(hasattr(torch, name) for name in ("core", "engine", "compat", "gradpy"))
        assert not hasattr(torch.ops, "creation")
        with pytest.raises(ImportError):
            from torch.backends import gpu
    """
    printed(code)
