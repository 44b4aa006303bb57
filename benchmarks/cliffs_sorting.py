"""Sorting, selection, scans and scatters at the sizes of real models, where a poor algorithm shows as a cliff."""

from collections.abc import Callable
from typing import Any

import numpy as np
from kernels import Kernel, gradient, plain


def indexed(function: Callable[..., Any], size: int, *shape: int) -> Callable[..., Callable[[], Any]]:
    """Passes random indices below `size` before the tensors."""

    def make(lib: Any, *tensors: Any) -> Callable[[], Any]:
        index = lib.from_numpy(np.random.default_rng(3).integers(0, size, shape)).to(tensors[0].device)
        return lambda: function(index, *tensors)

    return make


def embedding(lib: Any, table: Any, upstream: Any) -> Callable[[], Any]:
    """A few tokens are most of a text."""
    tokens = lib.from_numpy(np.random.default_rng(3).zipf(1.2, len(upstream)) % len(table)).to(table.device)
    return gradient(lambda F, table: F.embedding(tokens, table), 0)(lib, table, upstream)


def table(hardware: bool) -> dict[str, Kernel]:
    """A hardware GPU gets larger problems, which can fill it."""
    grow = 8 if hardware else 1
    million, nodes, edges = 2**20 * grow, 20_000 * grow, 200_000 * grow
    logits, matrix, row = (8 * grow, 50_257), (1024 * grow, 1024), (million,)
    graph = [(nodes, 64), (edges, 64)]

    def add(index: Any, x: Any, values: Any) -> Any:
        return x.scatter_add(0, index, values)

    def largest(index: Any, x: Any, values: Any) -> Any:
        return x.scatter_reduce(0, index[:, None].expand(values.shape), values, "amax")

    return {
        "topk 50 of a vocabulary": Kernel(plain(lambda F, x: x.topk(50).values), [logits]),
        "topk 5 of 1,000 classes": Kernel(plain(lambda F, x: x.topk(5).values), [(1024 * grow, 1000)]),
        "topk 2 of 8 experts": Kernel(plain(lambda F, x: x.topk(2).values), [(32_768 * grow, 8)]),
        "topk 1% of one row": Kernel(plain(lambda F, x: x.topk(million // 100).values), [row]),
        "median of one row": Kernel(plain(lambda F, x: x.median()), [row]),
        "median of rows": Kernel(plain(lambda F, x: x.median(1).values), [matrix]),
        "kthvalue of one row": Kernel(plain(lambda F, x: x.kthvalue(1000).values), [row]),
        "quantile of one row": Kernel(plain(lambda F, x: x.quantile(0.9)), [row]),
        "sort one row": Kernel(plain(lambda F, x: x.sort().values), [row]),
        "sort a vocabulary": Kernel(plain(lambda F, x: x.sort(descending=True).values), [logits]),
        "sort rows": Kernel(plain(lambda F, x: x.sort().values), [matrix]),
        "cumsum of one row": Kernel(plain(lambda F, x: x.cumsum(0)), [(4 * million,)]),
        "cumsum of a vocabulary": Kernel(plain(lambda F, x: x.cumsum(1)), [logits]),
        "cumsum of rows": Kernel(plain(lambda F, x: x.cumsum(1)), [matrix]),
        "cumsum of columns": Kernel(plain(lambda F, x: x.cumsum(0)), [matrix]),
        "scatter_add, 1,000 places": Kernel(indexed(add, 1000, million), [(1000,), row]),
        "scatter_add, 100,000 places": Kernel(indexed(add, 100_000, million), [(100_000,), row]),
        "scatter_add, one place": Kernel(indexed(add, 1, million), [(100_000,), row]),
        "scatter_add along rows": Kernel(indexed(lambda i, x, v: x.scatter_add(1, i, v), 1024, *matrix), [matrix] * 2),
        "index_add of messages": Kernel(indexed(lambda i, x, v: x.index_add(0, i, v), nodes, edges), graph),
        "scatter_reduce amax of messages": Kernel(indexed(largest, nodes, edges), graph),
        "embedding gradient of a text": Kernel(embedding, [(50_257, 128), (8192 * grow, 128)]),
        "bincount": Kernel(indexed(lambda i, x: i.bincount(), 1000, 4 * million), [(1,)]),
        "histc": Kernel(plain(lambda F, x: x.histc(100, -3, 3)), [(4 * million,)]),
    }
