"""How far each kernel is from its floor: the time just to read, or read and write, its rows.

python -m benchmarks.kernels
"""

import ctypes
import subprocess
import tempfile
import time
from enum import IntEnum
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from benchmarks import data
from benchmarks.race import timed
from benchmarks.speed import per_round
from benchmarks.trials import ALL_CHUNKS, NEWSGROUPS, NOUN_PHRASES, OCR, R8, heading, row
from skbandit import StructuredLikelihood
from skbandit.engine.estimator import trainer_of
from skbandit.learning.state import aligned_zeros
from skbandit.structures._items import Items

HERE = Path(__file__).parent
REPEATS = 9


class Kind(IntEnum):
    """As in ``kernels.c``."""

    READ, READ_AND_WRITE, SCORE, ADD, ADAGRAD = range(5)


@cache
def _compiled(stride: int) -> Any:
    """With the package's flags; the bare loops may use all that this processor has."""
    flags = f"-O3 -ffp-contract=off -fno-math-errno -march=native -shared -fPIC -DSTRIDE={stride}"
    with tempfile.TemporaryDirectory() as folder:
        headers, library = HERE.parent / "skbandit" / "_native", f"{folder}/kernels.so"
        command = ["cc", *flags.split(), f"-I{headers}", f"{HERE}/kernels.c", "-o", library]
        subprocess.run(command, check=True)
        return ctypes.CDLL(library)


def item_time(kind: Kind, items: Items, stride: int, n_tables: int = 1) -> float:
    """The least time for an item, over passes through all of them."""
    # The row before the first feature's is the intercept.
    tables = [aligned_zeros(1 + items.n_columns, stride)[1:] for _ in range(n_tables)]
    longest = np.diff(items.starts[items.bounds]).max() + np.diff(items.bounds).max()
    ones, zeros, out = (aligned_zeros(longest, stride) for _ in range(3))
    for array in (*tables, ones):
        array[:] = 1
    addresses = np.array([table.ctypes.data for table in tables], dtype=np.uintp)
    arrays = (array.ctypes for array in (items.starts, items.columns, items.values, items.bounds))
    arguments = kind, addresses.ctypes, n_tables, *arrays, ctypes.c_ssize_t(len(items))
    run, times = _compiled(stride).run, []
    for _ in range(REPEATS):
        start = time.perf_counter()
        run(*arguments, ones.ctypes, zeros.ctypes, out.ctypes)
        times.append(time.perf_counter() - start)
    return min(times) / len(items)


def _merged(items: Items) -> Items:
    """Each item as one row of its distinct features, which is what AdaGrad steps on."""
    shape = len(items), items.n_columns
    matrix = sparse.csr_array((items.values, items.columns, items.starts[items.bounds]), shape)
    matrix = matrix.copy()
    matrix.sum_duplicates()
    starts, bounds = matrix.indptr.astype(np.int64), np.arange(len(items) + 1)
    return Items(starts, matrix.indices.astype(np.int32), matrix.data, bounds, items.n_columns)


def sparse_rows() -> None:
    kernels = "`score_rows`", "`add_rows`", "`adagrad`"
    rounds = "a round of `expected_loss`", "of the default rule"
    heading("Multiples of the floor (the floor in µs)", "data", *kernels, *rounds)
    for problem in (R8, NEWSGROUPS, NOUN_PHRASES, ALL_CHUNKS, OCR):
        model = problem.make(max_rounds=0).fit(*problem.splits.train)
        items, stride = (
            trainer_of(model).model.encode(problem.splits.train[0]).items.sparse(),
            trainer_of(model).model.task.structure().stride,
        )
        cells, floors = [], []
        for kind, bare, rows, n_tables in (
            (Kind.SCORE, Kind.READ, items, 1),
            (Kind.ADD, Kind.READ_AND_WRITE, items, 1),
            (Kind.ADAGRAD, Kind.READ_AND_WRITE, _merged(items), 3),
        ):
            floors.append(item_time(bare, rows, stride, n_tables))
            ratio = item_time(kind, rows, stride, n_tables) / floors[-1]
            cells.append(f"{ratio:.1f} ({floors[-1] * 1e6:.2g})")
        for parameters in ({"objective": "expected_loss"}, {}):
            seconds = min(per_round(problem, 50_000, **parameters)()[0] for _ in range(3))
            cells.append(f"{seconds / floors[1]:.1f}")
        row(problem.loader, *cells)


def _least(work: Any, *arguments: Any, repeats: int = REPEATS) -> float:
    return min(timed(lambda: work(*arguments))[0] for _ in range(repeats))


def transitions(n_rows: int = 48, stride: int = 48, n_times: int = 2000) -> None:
    """The transitions of 48 tags, which fit the first cache. The floor is to read them."""
    names = "`combine`", "`dots`", "`max_plus`", "`exp_rows`"
    heading("Multiples of the floor", "the floor in µs", *names)
    matrix, vector, out = (aligned_zeros(n_rows, stride) for _ in range(3))
    matrix[:] = vector[:] = 1
    arguments = matrix.ctypes, ctypes.c_ssize_t(n_rows), vector.ctypes, out.ctypes
    floor, *times = (
        _least(_compiled(stride).repeat, kind, *arguments, ctypes.c_ssize_t(n_times))
        for kind in range(1 + len(names))
    )
    row(f"{floor / n_times * 1e6:.2g}", *(f"{seconds / floor:.1f}" for seconds in times))


def dense_rows() -> None:
    """On Banking77. The floor is NumPy's time for the products alone."""
    heading("Multiples of the floor (the floor in µs a row)", "`predict`", "an iteration of L-BFGS")
    X, y = data.banking77().train
    model = StructuredLikelihood()
    iteration = _least(model.fit, X, y, repeats=3) / model.n_iter_
    weights = model.coef_.T.astype(np.float32, order="C")
    forward, backward = _least(np.matmul, X, weights), _least(np.matmul, X.T, X @ weights)
    pairs = (_least(model.predict, X), forward), (iteration, forward + backward)
    row(*(f"{seconds / floor:.1f} ({floor / len(X) * 1e6:.2g})" for seconds, floor in pairs))


if __name__ == "__main__":
    with threadpool_limits(1):
        sparse_rows()
        transitions()
        dense_rows()
