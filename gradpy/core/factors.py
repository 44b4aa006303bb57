"""The lengths that a fast Fourier transform takes directly: the products of small primes."""

from __future__ import annotations

import itertools
from functools import lru_cache

PRIMES = (2, 3, 5, 7, 11, 13)


@lru_cache(maxsize=1024)
def small_factors(number: int) -> tuple[int, ...] | None:
    """The prime factors in rising order, or None if one is not among `PRIMES`."""
    factors = []
    for prime in PRIMES:
        while number % prime == 0:
            factors.append(prime)
            number //= prime
    return tuple(factors) if number == 1 else None


def round_length(least: int) -> int:
    """A length of at least this, and at most a third more, whose transform shares its kernels with many others."""
    lengths = (odd << shift for shift in itertools.count(max(least.bit_length() - 4, 0)) for odd in (4, 5, 6))
    return next(each for each in lengths if each >= least)
