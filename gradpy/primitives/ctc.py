"""CTC: the total probability of every path through a chain of states, and the share of it that visits each state.

At each step a path stays, moves on by one state, or by two where `skips` allows. Scores are logarithms, of shape
(steps, batch, states). A step is two launches, in the gradient too.
"""

from __future__ import annotations

from gradpy._tensor import Tensor
from gradpy.formula import scalar as s
from gradpy.formula.expr import Expr, with_grad
from gradpy.formula.formula import formula
from gradpy.primitives.bind import Primitive, backend_of, bind
from gradpy.primitives.concat import joined
from gradpy.primitives.memory import places_along
from gradpy.primitives.pointwise import apply
from gradpy.primitives.record import Rule

NEVER = -1e30  # stands for log(0), as differences of infinities would make derivatives NaN

_constant = with_grad(lambda g, out, a: None)(lambda a: a)


@formula()
def _ctc_step(two_back: Expr, one_back: Expr, same: Expr, skips: Expr, score: Expr) -> Expr:
    two_back = s.where(skips, two_back, NEVER)
    top = _constant(s.maximum(s.maximum(two_back, one_back), same))
    return s.log(s.exp(two_back - top) + s.exp(one_back - top) + s.exp(same - top)) + top + score


def path_total(scores: Tensor, states: Tensor, last: Tensor) -> Tensor:
    """The log of the total over paths from state 0 to `last`. A path may skip between `states` that differ."""
    return bind(CTC, "ctc_loss", backend_of(scores), scores, states, last)


def _totals(scores: Tensor, states: Tensor, first: Tensor) -> list[Tensor]:
    """For each step, the total over the paths that start from the state `first`, up to each state."""
    batch, count = states.shape
    skips = states != states.roll(2, 1)
    margin = scores.new_full((batch, 2), NEVER)
    totals = [scores.new_full(states.shape, NEVER).masked_fill(first == places_along(first, states.shape, 1), 0)]
    for score in scores.unbind():
        padded = joined("cat", [margin, totals[-1]], 1, new=False)
        totals.append(apply(_ctc_step, padded[:, :count], padded[:, 1:-1], totals[-1], skips, score))
    return totals[1:]


def _composed(scores: Tensor, states: Tensor, last: Tensor) -> Tensor:
    return _totals(scores, states, last.new_zeros(last.shape))[-1].gather(1, last)


def _vjp(result: Tensor, scores: Tensor, states: Tensor, last: Tensor) -> list[Rule]:
    return [(scores, _visits, scores, states, last)]


def _visits(grad: Tensor, scores: Tensor, states: Tensor, last: Tensor) -> Tensor:
    """The paths from the end are those of the reversed chain, which runs in the same launches as more of the batch."""
    totals = _totals(
        joined("cat", [scores, scores.flip(0, 2)], 1, new=False),
        joined("cat", [states, states.flip(1)], 0, new=False),
        joined("cat", [last.new_zeros(last.shape), states.shape[1] - 1 - last], 0, new=False),
    )
    before, after = joined("stack", totals, 0, new=True).split([len(states)] * 2, 1)
    return (before + after.flip(0, 2) - scores).softmax(2) * grad


CTC = Primitive("ctc", vjp=_vjp, fallback=_composed, always_vjp=True)
