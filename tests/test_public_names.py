"""Programs rely on every public name, so none may go, and a new one is added on purpose."""

from pathlib import Path
from types import ModuleType

import gradpy
from gradpy.autograd import function
from gradpy.testing import strategies
from gradpy.utils import tensorboard

RECORD = Path(__file__).with_name("public_names.txt")


def public(module):
    """Yields each public name with its object, through the subpackages."""
    for name in module.__all__:
        value = getattr(module, name)
        if isinstance(value, ModuleType):
            yield from public(value)
        else:
            yield f"{module.__name__}.{name}", value


def everything():
    methods = {f"gradpy.Tensor.{name}": getattr(gradpy.Tensor, name) for name in dir(gradpy.Tensor) if name[0] != "_"}
    return methods | {
        name: value for root in (gradpy, function, strategies, tensorboard) for name, value in public(root)
    }


def test_public_names_are_the_recorded_ones():
    recorded = set(RECORD.read_text().split())
    assert not recorded - everything().keys(), "these have been removed"
    assert not everything().keys() - recorded, f"if these are meant to be public, run: python {__file__}"


def test_public_functions_and_classes_have_docstrings():
    assert [name for name, value in everything().items() if callable(value) and not value.__doc__] == []


if __name__ == "__main__":
    RECORD.write_text("".join(f"{name}\n" for name in sorted(everything())))
