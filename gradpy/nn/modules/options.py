"""Shows a layer's options in its `repr`."""

from __future__ import annotations


def changed(module: object, **defaults: object) -> str:
    """`, name=value` for each attribute that differs from its default."""
    values = {name: getattr(module, name) for name in defaults}
    return "".join(f", {name}={value}" for name, value in values.items() if value != defaults[name])
