"""Makes the adapter in use behave as the weakest that gradpy supports."""

import dataclasses
import functools
import re

from gradpy.backends.gpu.runtime import shaders

LIMITS = {"software": False, "subgroup": 1, "texture_bytes": 0, "bindings": 8, "int64": False, "submit_work": 2**32}

_CLOSING = {"(": ")", "[": "]"}
_render = shaders.kernel


def _operand_end(source, at):
    """The end of a name or a bracket, with any calls, members and subscripts after it."""
    waiting = []
    while waiting or re.match(r"[\w.(\[]", source[at]):
        if source[at] in _CLOSING:
            waiting.append(_CLOSING[source[at]])
        elif waiting and source[at] == waiting[-1]:
            waiting.pop()
        at += 1
    return at


def inexact(source):
    """WGSL in which floats divide by way of a reciprocal, as on a Radeon, and square roots are 2 ulp too large."""
    source = re.sub(r"//.*", "", source)
    for match in reversed(list(re.finditer(r" / ", source))):
        end = _operand_end(source, match.end())
        b = source[match.end() : end]
        if re.search(r"\b[a-z]", b):  # compilers work out constants exactly
            is_float = f"select({b}, 1, true) / 2 > 0"
            rewritten = f"select({b}, 1, {is_float}) * select(1, 1 / {b}, {is_float})"
            source = source[: match.end()] + rewritten + source[end:]
    return re.sub(r"\bsqrt\(", "1.0000002 * sqrt(", source)


@functools.cache
def _with_inexact_source(kernel):
    return dataclasses.replace(kernel, source=inexact(kernel.source))


def inexact_kernel(*args):
    """Stands in for `shaders.kernel`."""
    return _with_inexact_source(_render(*args))
