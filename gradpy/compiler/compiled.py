"""A compiled function: finds the plan for each call, and captures one when there is none."""

from __future__ import annotations

import functools
import linecache
import threading
import types
import warnings
import weakref
from collections import deque
from collections.abc import Callable
from typing import Any

from gradpy.backends.registry import get_default_device
from gradpy.compiler import explain
from gradpy.compiler.backward import Folded
from gradpy.compiler.capture import recorder
from gradpy.compiler.guards.call import Call, Key, Scope
from gradpy.compiler.plan import Plan
from gradpy.engine import anomaly, repeat
from gradpy.engine.graph import recording
from gradpy.engine.transforms import current, live, under_way

MOST_PLANS = 16
_REPLAYS_A_CAPTURE = 4  # how many replays it takes to win back the time of a capture
_DATALESS = {"meta"}
_PATIENCE = 4  # captures in a row, before it looks for state that is watched needlessly
_RESTARTS = 2  # of that search. The second leaves out the lines that only a first call runs.

instances: weakref.WeakSet[Compiled] = weakref.WeakSet()


class Compiled:
    """The result of `gradpy.compile`. Call it like the function that it wraps."""

    __wrapped__: Callable[..., Any]

    def __init__(self, function: Callable[..., Any], fullgraph: bool = False) -> None:
        functools.update_wrapper(self, function, updated=())
        self._name = getattr(function, "__name__", type(function).__name__)
        self._fullgraph = fullgraph
        self._lock = threading.RLock()
        self.reset()
        instances.add(self)

    def reset(self) -> None:
        """Forget the plans, and the warnings that have been given."""
        with self._lock:
            self._scope = Scope()
            self._plans: list[Plan] = []  # the last one used is first
            self._credit = float(MOST_PLANS)  # captures that may still be wasted
            self._in_a_row = 0  # captures since the last replay
            self._restarts = 0
            self._missed: deque[Key] = deque(maxlen=4)
            self._warned: set[str] = set()

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        function = self.__wrapped__
        if (
            repeat.current.capture
            or anomaly.mode.enabled
            or recording.observer
            or (live and (under_way() or current.tracer))
            or get_default_device().type in _DATALESS
        ):
            return function(*args, **kwargs)
        with self._lock:
            call = Call(self._scope, function, args, kwargs)
            plan = self._find(call.key)
            if plan and not (plan.reason or plan.unsettled):
                self._credit = min(self._credit + 1 / _REPLAYS_A_CAPTURE, MOST_PLANS)
                self._in_a_row = 0
                return plan.replay(call)
            if not (plan and plan.reason):
                if self._should_narrow(call):
                    self._scope, self._restarts = Scope(narrow=True), self._restarts + 1
                    call, plan = Call(self._scope, function, args, kwargs), None
                wanted = self._scope.names.can_learn and (plan or self._worth_capturing(call))
                if wanted and recorder.busy.acquire(blocking=False):
                    try:
                        return self._capture(call, plan, functools.partial(function, *args, **kwargs))
                    finally:
                        recorder.busy.release()
            del call  # it holds the old gradients
        return function(*args, **kwargs)

    def explain(self) -> str:
        """Return the plans as text, the last one used first: their kernels, what was fused, shapes and memory."""
        with self._lock:
            return explain.text(self._name, self._plans)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __reduce__(self) -> tuple[Any, ...]:
        return Compiled, (self.__wrapped__, self._fullgraph)  # a copy makes its own plans

    def __repr__(self) -> str:
        return f"<compiled {self._name}>"

    def _find(self, key: Key) -> Plan | None:
        for place, plan in enumerate(self._plans):
            if plan.key == key:
                if place:
                    self._plans.insert(0, self._plans.pop(place))
                plan.key = key  # equal, but its parts are the ones that the next call can recognise at a glance
                return plan
        return None

    def _should_narrow(self, call: Call) -> bool:
        if call.problem:
            return self._restarts < _RESTARTS
        return not self._scope.names.narrow and self._in_a_row >= _PATIENCE

    def _worth_capturing(self, call: Call) -> bool:
        """If calls keep differing, only one that resembles a recent call is."""
        if self._credit >= 1 or call.key in self._missed:
            return True
        changing = call.difference(self._missed[-1] if self._missed else self._plans[0].key)
        self._missed.append(call.key)
        self._warn(f"{changing} keeps changing, and each change needs a new plan", None, "changing")
        return False

    def _capture(self, call: Call, earlier: Plan | None, run: Callable[[], Any]) -> Any:
        plan, names = Plan(call), self._scope.names
        version = names.version
        result = (
            run()
            if plan.reason
            else plan.capture(call, names.learning(call.unread, call.read)(run), self._fullgraph, Folded)
        )
        if names.version != version and not plan.has_read:  # the key left out what that code reads
            plan.reason, plan.unsettled = "", "runs code that it had not run before"
        elif names.unseen and not plan.reason:  # perhaps only this once, as an import does
            plan.unsettled = f"runs {names.unseen[0]}, which comes from where capture cannot see"
        self._in_a_row += 1
        if earlier and self._credit < 1:  # it keeps starting from this state, and never settles
            plan.reason = plan.reason or plan.unsettled
        self._credit = max(self._credit - 1, 0)
        self._plans = [plan, *(each for each in self._plans if each is not earlier)][:MOST_PLANS]
        if plan.reason:
            self._warn(f"it {plan.reason}", plan.caller, plan.reason)
        return result

    def _warn(self, why: str, caller: anomaly.Caller | None, kind: str) -> None:
        if kind in self._warned or len(self._warned) >= MOST_PLANS:
            return
        self._warned.add(kind)
        message = f"gradpy.compile: {self._name} runs eagerly, because {why}"
        if caller:
            message += f" at {caller.file}:{caller.line}: {linecache.getline(caller.file, caller.line).strip()}"
        file, line, _ = caller or next(iter(anomaly.callers(1)), ("<unknown>", 0, ""))
        warnings.warn_explicit(message, UserWarning, file, line)
