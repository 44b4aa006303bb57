"""Names that libraries import but gradpy cannot provide. They serve in annotations, in `isinstance` and as base
classes, and any other use raises."""

from __future__ import annotations

from typing import Any, NoReturn


def complaint(name: str) -> str:
    return f"gradpy, which stands for PyTorch here, has no {name}"


class _Lacking(type):
    _path: str

    def __call__(cls, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError(complaint(cls._path))

    def __getattr__(cls, name: str) -> NoReturn:
        raise AttributeError(complaint(f"{cls._path}.{name}"))

    def __repr__(cls) -> str:
        return cls._path


def declare(namespace: dict[str, Any], names: str) -> None:
    """Add these names, separated by spaces, to a module's globals."""
    module = namespace["__name__"].removesuffix("._names")
    namespace["__all__"] = [*namespace.get("__all__", ()), *names.split()]
    for name in names.split():
        namespace[name] = _Lacking(name, (), {"__module__": module, "_path": f"{module}.{name}"})
