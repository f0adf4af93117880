"""A list of candidates, some of which are shown in order."""

import reprlib
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skbandit.feedback._judges import Ndcg, Table
from skbandit.feedback._records import plain_list
from skbandit.structures import frames
from skbandit.structures._base import Structure
from skbandit.structures._items import Sequences
from skbandit.structures._slate import Slate
from skbandit.tasks.base import Batch, Task
from skbandit.tasks.candidates import CandidatesTask, appearance
from skbandit.tasks.preview import Preview

# Its gain, 2 to this power, is still a float.
_HIGHEST_GRADE = 1000


@dataclass(eq=False)
class SlateTask(CandidatesTask):
    """An output is a list of items, or of indices."""

    name = "slate"
    measures = regressed_measures = ("ndcg",)
    elements = "positions"
    takes_answers = False

    slate_size: int = 10

    @classmethod
    def recognises(cls, preview: Preview) -> bool:
        return False

    @property
    def n_positions(self) -> int:
        return self.slate_size

    def prepare_pairs(self, batch: Batch) -> None:
        pass

    def structure(self) -> Structure:
        return Slate(self.slate_size)

    def decode(self, batch: Batch, row: int, index: list[int]) -> Any:
        items = batch.inputs[row]
        return index if items is None else [items[k] for k in index]

    def decode_all(self, batch: Batch, indices: Sequences) -> Any:
        return Task.decode_all(self, batch, indices)

    def export_indices(self, indices: Sequences) -> Any:
        return list(indices)

    def count_options(self, batch: Batch) -> list[int]:
        return Task.count_options(self, batch)

    def locate(self, batch: Batch, row: int, output: Any, index: Any = None) -> list[int]:
        shown = _as_list(output, row, "slate")
        if not 0 < len(shown) <= self.slate_size:
            raise ValueError(
                f"Row {row}: the slate has {len(shown)} items, but slate_size is {self.slate_size}."
            )
        given = [None] * len(shown) if index is None else _as_list(index, row, "index")
        if len(given) != len(shown):
            raise ValueError(f"Row {row} has a slate of {len(shown)} but {len(given)} indices.")
        if index is None and batch.inputs[row] is not None:
            given = _find(batch.inputs[row], shown)
        slate: list[int] = []
        for item, place in zip(shown, given, strict=True):
            if (found := super().locate(batch, row, item, place)[0]) in slate:
                raise ValueError(f"Row {row}: the slate has {item!r} twice.")
            slate.append(found)
        return slate

    def locate_correction(self, batch: Batch, row: int, correction: Any) -> list[int]:
        raise ValueError(f"Row {row}: a slate takes no correction; rate its positions instead.")

    def default_measure(self, y: list[Any]) -> str:
        return "ndcg"

    def judge(self, measure: str, batch: Batch, y: list[Any], strict: bool = True) -> Table:
        gains = [self._gains(batch, row, grades) for row, grades in enumerate(y)]
        return Ndcg(np.concatenate(gains), batch.items.bounds)

    def _gains(self, batch: Batch, row: int, given: Any) -> NDArray[np.float64]:
        n = batch.items.length(row)
        if isinstance(given, Mapping):
            given = [given.get(item, 0) for item in batch.inputs[row] or range(n)]
        try:
            grades = np.asarray(given, dtype=np.float64)
        except (TypeError, ValueError):
            grades = np.empty(0)
        if grades.shape != (n,) or not ((grades >= 0) & (grades <= _HIGHEST_GRADE)).all():
            raise ValueError(
                f"Row {row} of y must have a relevance grade from 0 to {_HIGHEST_GRADE} for each "
                f"of its {n} candidates, got {reprlib.repr(given)}."
            )
        gains = np.exp2(grades) - 1
        best = np.sort(gains)[::-1][: self.slate_size]
        return gains / (best @ (1 / np.log2(np.arange(len(best)) + 2)) or np.nan)


def _as_list(given: Any, row: int, what: str) -> list[Any]:
    given = frames.unwrap(given)
    if isinstance(given, str | bytes | Mapping | Set) or not isinstance(given, Iterable):
        raise ValueError(f"Row {row}: the {what} must be a list, got {given!r}.")
    return plain_list(given) if hasattr(given, "dtype") else list(given)


def _find(items: list[Any], shown: list[Any]) -> list[int | None]:
    """In one pass, the index of each shown item that the list has exactly once."""
    places: dict[Any, list[int]] = {appearance(item): [] for item in shown}
    for k, look in enumerate(map(appearance, items)):
        if look in places:
            places[look].append(k)
    matches = (places[appearance(item)] for item in shown)
    return [found[0] if len(found) == 1 else None for found in matches]
