"""Finds other sizes that a model accepts, and checks that it takes the same path at them."""

from __future__ import annotations

import collections
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from gradpy.onnx.axes import Axis
from gradpy.onnx.errors import OnnxExporterError, warn
from gradpy.onnx.merging import structure
from gradpy.onnx.runs import Runs, Trace

Sizes = dict[str, int]  # by the name of the `Dim`
Group = tuple[str, ...]  # names whose sizes the model needs to be equal

_ENOUGH = 5  # sizes of one group
_LARGEST = 2**16
_DIVISIBLE = 64 * 3 * 5  # shows a branch such as `if length % 8 == 0`

# A size of 1 may come with more or fewer of these.
_HARMLESS = ("Reshape", "Expand", "Cast", "Constant")
_MAY_BE_WRONG = "The graph may be wrong there."


class Probe(NamedTuple):
    where: str  # the sizes, in words
    trace: Trace
    extreme: bool  # whether a size is below the example's or far above it, and the user has not asked for it


class Prober:
    def __init__(self, runs: Runs, axes: Sequence[Axis]) -> None:
        self._runs, self._axes = runs, axes
        self._example: Sizes = {}
        self._least: Sizes = {}
        self._most: Sizes = {}
        for axis in axes:
            self._declare(axis)
        self._results: dict[tuple[int, ...], Trace | Exception] = {tuple(self._example.values()): runs.example}
        self._base = self._example  # which is soon without its sizes of 1, as those broadcast and take short cuts
        self.groups = self._tied()
        self._base = self._example | {name: self._least_tried(group) for group in self.groups for name in group}
        self._probes: dict[str, Probe] = {}
        self._structure: Any = None

    def _declare(self, axis: Axis) -> None:
        size, name = self._runs.example.inputs[axis.input].shape[axis.dim], axis.size._root
        root, rest = divmod(size - axis.size._offset, axis.size._factor)
        if rest or self._example.setdefault(name, root) != root:
            raise ValueError(
                f"onnx.export: {axis.size.__name__} cannot be {size}, with {name}={self._example.get(name, root)}"
            )
        for bounds, bound in ((self._least, axis.size._least), (self._most, axis.size._most)):
            if bound is not None:
                bounds[name] = bound
        if not self._allowed((name,), root):
            raise ValueError(f"onnx.export: the example has {name}={root}, which is beyond its min or max")

    def _allowed(self, group: Group, size: int) -> bool:
        return all(self._least.get(name, 0) <= size <= self._most.get(name, size) for name in group)

    def _run(self, sizes: Sizes) -> Trace | Exception:
        key = tuple(sizes.values())
        if key not in self._results:
            shapes = [list(each.shape) for each in self._runs.example.inputs]
            for axis in self._axes:
                shapes[axis.input][axis.dim] = max(sizes[axis.size._root] * axis.size._factor + axis.size._offset, 0)
            try:
                self._results[key] = self._runs.at([tuple(each) for each in shapes])
            except Exception as error:  # the model does not take these sizes, so the graph need not
                self._results[key] = error.with_traceback(None)
        return self._results[key]

    def _tried(self, group: Group, sizes: Iterable[int], start: Sizes | None = None) -> Iterator[tuple[int, Any]]:
        """The sizes that the model accepts for a group, each with its trace, or with why it has none."""
        for size in dict.fromkeys(sizes):
            if 0 < size <= _LARGEST and self._allowed(group, size):
                result = self._run((start or self._base) | dict.fromkeys(group, size))
                if isinstance(result, (Trace, OnnxExporterError)):
                    yield size, result

    def _another(self, group: Group, start: Sizes) -> int | None:
        old = start[group[0]]
        sizes = [each for each in (old + 1, 2 * old, old + 32, old - 1, old // 2, 3 * old) if each > 1]
        return next((size for size, _ in self._tried(group, sizes, start)), None)

    def _least_tried(self, group: Group) -> int:
        return size if (size := self._example[group[0]]) > 1 else self._another(group, self._example) or size

    def _tied(self) -> list[Group]:
        """Axes may have names of their own and yet need one size, as those of a batch and its mask do."""
        groups: list[Group] = []
        for size in dict.fromkeys(self._example.values()):
            left = [name for name, each in self._example.items() if each == size]
            for group in [tuple(left), *self._parts(tuple(left))]:
                if set(group) <= set(left) and (other := self._another(group, self._example)):
                    groups += self._split(
                        group, self._example | dict.fromkeys(group, other) if size < 2 else self._example
                    )
                    left = [name for name in left if name not in group]
            for name in left:
                if not self._is_optional(name):
                    cause = self._run(self._example | {name: size + 1})
                    raise OnnxExporterError(
                        f"onnx.export: {name} cannot be dynamic, as the model accepts only {size}. "
                        f"With {size + 1}: {type(cause).__name__}: {cause}"
                    )
        return groups

    def _parts(self, group: Group) -> list[Group]:
        by_dim = collections.defaultdict(list)
        for name in group:
            by_dim[next(axis.dim for axis in self._axes if axis.size._root == name)].append(name)
        pairs = itertools.combinations(group, 2) if len(group) <= 6 else ()
        return [each for each in (*map(tuple, by_dim.values()), *zip(group), *pairs) if each != group]

    def _split(self, group: Group, start: Sizes) -> list[Group]:
        for part in self._parts(group):
            if self._another(part, start):
                return self._split(part, start) + self._split(tuple(x for x in group if x not in part), start)
        return [group]

    def _is_optional(self, name: str) -> bool:
        return all(axis.optional for axis in self._axes if axis.size._root == name)

    def probes(self) -> list[Probe]:
        """Traces that differ only in their constants."""
        for group in self.groups:
            self._leave_short_cuts(group)
        if not isinstance(base := self._run(self._base), Trace):
            raise OnnxExporterError(f"onnx.export: with {_in_words(self._base)}: {base}")
        self._structure = structure(base)
        if not (_serves(base, self._runs.example, smaller=True) or _steps(base) == _steps(self._runs.example)):
            raise _refusal(list(self._example), _difference(self._base, base, self._runs.example))
        self._keep(self._base, base, False)
        usable = [self._checked(group, base) for group in self.groups]
        for turn in range(4 if len(self.groups) > 1 else 0):  # all at once, and no two in step
            sizes = dict(self._base)
            for index, (group, choices) in enumerate(zip(self.groups, usable), 1):
                sizes |= dict.fromkeys(group, choices[(turn + 1) * index % len(choices)])
            self._keep(sizes, result := self._run(sizes), False)
            if isinstance(result, (Trace, OnnxExporterError)) and not _serves(base, result, smaller=False):
                warn(f"{_difference(sizes, result, base)}. {_MAY_BE_WRONG}")
                break
        self._check_equal_sizes(base)
        return list(self._probes.values())

    def _check_equal_sizes(self, base: Trace) -> None:
        """For a branch such as `if height == width`. These runs are no probes, as they could not tell the two apart."""
        for first, second in itertools.combinations(self.groups, 2):
            sizes = [self._base[first[0]], self._base[second[0]]]
            for size, result in self._tried(first + second, [max(sizes)]):
                if not _serves(base, result, smaller=False):
                    warn(f"{_difference(dict.fromkeys(first + second, size), result, base)}. {_MAY_BE_WRONG}")
                    return

    def more(self) -> list[Probe]:
        """The same, with enough neighbouring sizes to tell one way of rounding from another."""
        for group in self.groups:
            old = self._base[group[0]]
            for size, result in self._tried(group, [*range(old + 3, old + 16), *range(old + 19, old + 70, 7)]):
                self._keep(self._base | dict.fromkeys(group, size), result, False)
        return list(self._probes.values())

    def _near(self, group: Group) -> dict[int, Any]:
        old = self._base[group[0]]
        sizes = [old, old + 1, old + 2, 2 * old, 2 * old + 3, 3 * old, old + 32, old // 2, 2]
        found = dict(self._tried(group, [each for each in sizes if each > 1]))
        spare = self._tried(
            group, [old - 1, old + 8, old + 16, old + 64, 4 * old, 5 * old, 6 * old, *range(old - 2, 1, -1)[:8]]
        )
        while len(found) < _ENOUGH and (pair := next(spare, None)):
            found.update([pair] if pair[0] > 1 else [])
        return found

    def _leave_short_cuts(self, group: Group) -> None:
        """An image may be so small that a later layer sees one pixel. Then start from a larger one."""
        old, base = self._base[group[0]], self._run(self._base)
        for size, result in itertools.islice(self._tried(group, [2 * old, 3 * old, old + 32]), 1):
            if isinstance(result, Trace) and not _serves(result, base, False) and _serves(result, base, True):
                self._base = self._base | dict.fromkeys(group, size)

    def _checked(self, group: Group, base: Trace) -> list[int]:
        """Some sizes for a group. The model may take another path beyond them, but not between two of them."""
        old, near = self._base[group[0]], self._near(group)
        bounds = [each[name] for each in (self._least, self._most) for name in group if name in each]
        far = [old * (200 // old + 4) + 1, old * (1100 // old + 5), old * (4200 // old + 6)]
        divisible = _DIVISIBLE * (old // _DIVISIBLE + 1)
        found = near | dict(self._tried(group, [1, self._example[group[0]], *far, divisible, *bounds]))
        if len(found) < 2:
            raise _refusal(group, f"with {_in_words(self._base)}, the model accepts no other size")
        same = [size for size, each in found.items() if _serves(base, each, size < old)]
        others = sorted(found.keys() - same, key=lambda size: abs(size - old))
        for size in others:
            asked = size > 1 and any(name in (self._most if size > old else self._least) for name in group)
            if asked or len(same) < 3 or min(same) < size < max(same):
                raise _refusal(group, _difference(dict.fromkeys(group, size), found[size], base))
        if others:
            warn(
                f"{_difference(dict.fromkeys(group, others[0]), found[others[0]], base)}. The graph was checked from "
                f"{min(same)} to {max(same)}, and may be wrong beyond. A Dim's min and max can rule such sizes out."
            )
        for size in same:
            extreme = (size < old or size not in near) and size not in (*bounds, self._example[group[0]])
            self._keep(self._base | dict.fromkeys(group, size), found[size], extreme)
        return [size for size in near if size in same and size >= old]

    def _keep(self, sizes: Sizes, result: Any, extreme: bool) -> None:
        if isinstance(result, Trace) and structure(result) == self._structure:
            self._probes.setdefault(_in_words(sizes), Probe(_in_words(sizes), result, extreme))


def _in_words(sizes: Sizes) -> str:
    return ", ".join(f"{name}={size}" for name, size in sizes.items())


def _steps(trace: Trace) -> list[tuple[Any, ...]]:
    return [(x.op, repr(x.attributes)) for x in trace.values if x.op not in _HARMLESS]


def _serves(base: Trace, other: Any, smaller: bool) -> bool:
    """Whether the graph of `base` serves at the sizes of `other`. If those are `smaller`, ops may have taken short cuts
    for a size of 1, to the same effect."""
    if not isinstance(other, Trace):
        return False
    if structure(other) == structure(base):
        return True
    same = other.path == base.path or _steps(other) == _steps(base)
    return smaller and same and _outline(other) == _outline(base) and other.ones > base.ones


def _outline(trace: Trace) -> tuple[Any, ...]:
    return [x.rank for x in trace.outputs], {x.attributes["name"] for x in trace.values if x.op == "Weight"}


def _refusal(names: Sequence[str], why: str) -> OnnxExporterError:
    return OnnxExporterError(
        f"onnx.export: {' and '.join(names)} cannot be dynamic: {why}. If only some sizes are needed, say which in "
        "dynamic_shapes, as in 32 * Dim('n', max=8)."
    )


def _difference(sizes: Sizes, result: Any, base: Trace) -> str:
    if not isinstance(result, Trace):
        return f"with {_in_words(sizes)}, {str(result).removeprefix('onnx.export: ')}"
    rows = zip(result.values, base.values, structure(result), structure(base))
    ours, theirs = next(
        ((a, b) for a, b, first, second in rows if first != second), (result.values[-1], base.values[-1])
    )
    instead = "" if ours.origin == theirs.origin else f" instead of {theirs.origin}"
    return f"with {_in_words(sizes)}, the model takes another path, from {ours.origin}{instead}"
