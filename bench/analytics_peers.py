"""The same work in PyTorch, on resident tensors. Each form ends with its result on the host."""

from collections.abc import Callable
from typing import Any

import torch

Tensor = Any
Forms = dict[str, Callable[[], Any]]

CHUNK_ELEMENTS = 1 << 30  # Of a distance matrix.


def nearest(rows: int, queries: int, k: int, distances_to: Callable[[slice], Tensor]) -> Any:
    """The indexes of the k nearest rows for each query, a chunk of rows at a time."""
    chunk = (CHUNK_ELEMENTS if torch.cuda.is_available() else CHUNK_ELEMENTS >> 4) // queries
    starts = range(0, rows, chunk)
    parts = [distances_to(slice(at, at + chunk)).topk(k, largest=False) for at in starts]
    if len(parts) == 1:
        return parts[0].indices.tolist()
    indexes = torch.cat([part.indices + at for part, at in zip(parts, starts, strict=True)], 1)
    best = torch.cat([part.values for part in parts], 1).topk(k, largest=False)
    return indexes.gather(1, best.indices).tolist()


def knn(x: Tensor, queries: Tensor, k: int) -> Forms:
    def squares(rows: Tensor) -> Tensor:
        return torch.linalg.vector_norm(rows, dim=1).square_()

    def by_product(squares_of: Callable[[slice], Tensor]) -> Any:
        def distances(part: slice) -> Tensor:
            if len(queries) == 1:
                return torch.addmv(squares_of(part), x[part], queries[0], alpha=-2)[None]
            return torch.addmm(squares_of(part), queries, x[part].T, alpha=-2)

        return nearest(len(x), len(queries), k, distances)

    kept = squares(x)
    return {
        "PyTorch": lambda: by_product(lambda part: squares(x[part])),
        "PyTorch, with the rows' lengths kept": lambda: by_product(kept.__getitem__),
    }


def tanimoto(packed: Tensor, packed_queries: Tensor, k: int) -> Forms:
    """The bits are kept unpacked, in half precision on a GPU, with their counts."""
    number = torch.float16 if packed.is_cuda else torch.float32
    shifts = torch.arange(7, -1, -1, dtype=torch.uint8, device=packed.device)
    x, queries = (
        (p[..., None] >> shifts & 1).flatten(1).to(number) for p in (packed, packed_queries)
    )
    counts, query_counts = x.sum(1), queries.sum(1, keepdim=True)

    def distances(part: slice) -> Tensor:
        """-both / (a + b) has the order of the distance, and takes fewer passes."""
        return (queries @ x[part].T).div_(-query_counts - counts[part])

    return {"PyTorch": lambda: nearest(len(x), len(queries), k, distances)}


def kmeans(x: Tensor, init: Tensor, steps: int) -> Forms:
    """The inertia after the steps."""

    def by_index(labels: Tensor) -> Tensor:
        return torch.zeros_like(init).index_add_(0, labels, x)

    def by_product(labels: Tensor) -> Tensor:
        return x.new_zeros(len(x), len(init)).scatter_(1, labels[:, None], 1).T @ x

    def run(sums_of: Callable[[Tensor], Tensor]) -> float:
        centroids = init
        for step in range(steps + 1):
            best = torch.addmm(centroids.square().sum(1), x, centroids.T, alpha=-2).min(1)
            if step < steps:
                counts = torch.bincount(best.indices, minlength=len(init))
                centroids = sums_of(best.indices) / counts[:, None]
        return float(best.values.sum() + squares)

    squares = x.square().sum()
    return {
        "PyTorch, index_add": lambda: run(by_index),
        "PyTorch, a one-hot product": lambda: run(by_product),
    }


def newton(x: Tensor, y: Tensor, steps: int) -> Forms:
    """The coefficients after the steps, in single precision."""

    def run(design: Tensor) -> Any:
        coefficients = design.new_zeros(design.shape[1])
        for _ in range(steps):
            p = torch.sigmoid(design @ coefficients)
            hessian = (design * (p * (1 - p))[:, None]).T @ design
            coefficients += torch.linalg.solve(hessian, (y - p) @ design)
        return coefficients.tolist()

    by_rows = torch.cat([torch.ones_like(y)[:, None], x], 1).contiguous()
    by_columns = by_rows.T.contiguous().T
    return {
        "PyTorch, row by row": lambda: run(by_rows),
        "PyTorch, column by column": lambda: run(by_columns),
    }
