"""The classes that each row may take, from any form of ``allowed``."""

import reprlib
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skbandit.feedback._records import is_missing
from skbandit.structures import frames
from skbandit.tasks.labelled import LabelledTask


def read_allowed(task: LabelledTask, allowed: Any, n_rows: int) -> NDArray[np.bool_]:
    """A mask, from an entry for each row or from one for all.

    An entry is a list of classes, a flag for each class in order or by name, or ``None`` for all.
    """
    if frames.is_frame(allowed):
        allowed = _entries_of_frame(task, allowed)
    elif frames.is_series(allowed):
        allowed = _entry_of_series(allowed)
    if isinstance(allowed, str) or not hasattr(allowed, "__len__"):
        raise TypeError(
            f"allowed must be a list of classes, or have an entry for each of the {n_rows} rows; "
            f"got {reprlib.repr(allowed)}."
        )
    if _is_one_entry(task, allowed):
        mask = _read_entry(task, allowed, 0)
        if not (isinstance(allowed, Mapping) or _are_flags(allowed)) and mask.sum() < len(allowed):
            raise ValueError(
                "allowed lists a class twice. A flat list holds for all rows; to allow each row "
                "a class of its own, put that class in a list."
            )
        return np.tile(mask, (n_rows, 1))
    if len(allowed) != n_rows:
        raise ValueError(f"allowed must have an entry for each of the {n_rows} rows.")
    masks = np.empty((n_rows, len(task.classes)), dtype=bool)
    for row, entry in enumerate(allowed):
        masks[row] = _read_entry(task, entry, row)
    return masks


def _entries_of_frame(task: LabelledTask, frame: Any) -> list[Any]:
    """Its cells are flags for the classes that its columns name, or else classes themselves."""
    rows, names = frames.to_list(frame), frames.column_names(frame)
    if frames.is_unnamed(frame) and set(names) != task.numbers.keys():
        return rows
    has_flags = any(name in task.numbers for name in names) or any(map(_are_flags, rows))
    return frames.to_dicts(frame) if has_flags else rows


def _entry_of_series(series: Any) -> Any:
    """Flags are one row of such a frame, and have its names."""
    values = frames.unwrap(series)
    return frames.named_row(series) if _are_flags(values) else values


def _is_one_entry(task: LabelledTask, allowed: Any) -> bool:
    def is_single(value: Any) -> bool:
        if isinstance(value, tuple):
            return all(isinstance(x, Hashable) for x in value) and value in task.numbers
        return isinstance(value, str) or not (np.iterable(value) or is_missing(value))

    return isinstance(allowed, Mapping) or (len(allowed) > 0 and all(map(is_single, allowed)))


def _read_entry(task: LabelledTask, entry: Any, row: int) -> NDArray[np.bool_]:
    mask = np.zeros(len(task.classes), dtype=bool)
    if is_missing(entry):
        return ~mask
    if frames.is_series(entry):
        entry = _entry_of_series(entry)
    if isinstance(entry, Mapping):
        flags = frames.match_keys(entry, task.classes, "allowed")
        if any(is_missing(flag) or flag not in (0, 1) for flag in flags):
            raise ValueError(
                f"Row {row} of allowed must be True or False for each class, got "
                f"{reprlib.repr(entry)}."
            )
        mask[:] = flags
    elif isinstance(entry, str) or not isinstance(entry, Iterable):
        raise TypeError(f"Row {row} of allowed must be a list of classes, got {entry!r}.")
    elif _are_flags(listed := list(entry)) and task.class_array.dtype != bool:
        if len(listed) != len(mask):
            raise ValueError(
                f"Row {row} of allowed has {len(listed)} flags, but there are {len(mask)} classes."
            )
        mask[:] = listed
    else:
        mask[task.number(row, listed, task.numbers)] = True
    if not mask.any():
        raise ValueError(f"Row {row} of allowed leaves no class to choose.")
    return mask


def _are_flags(values: Any) -> bool:
    return len(values) > 0 and all(isinstance(flag, bool | np.bool_) for flag in values)
