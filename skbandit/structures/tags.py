"""Chunk tags: how they are read, and which may follow which."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

# BILOU, BMES and BMEWO are BIOES under other letters.
_PREFIXES = {prefix: prefix for prefix in "BIOES"} | {"L": "E", "U": "S", "M": "I", "W": "S"}


def split_tag(label: Any) -> tuple[str, str]:
    """A chunk tag's prefix, one of BIOES, and its type, which may be empty."""
    prefix, _, kind = str(label).partition("-")
    if prefix not in _PREFIXES:
        raise ValueError(f"The label {label!r} is not a chunk tag such as 'O', 'B-NP' or 'I-NP'.")
    return _PREFIXES[prefix], kind


def _tags_if_any(labels: Sequence[Any]) -> list[tuple[str, str]]:
    are_tags = all(str(label).partition("-")[0] in _PREFIXES for label in labels)
    return list(map(split_tag, labels)) if are_tags else []


def continuing_pairs(labels: Sequence[Any]) -> NDArray[np.bool_]:
    """Which label carries on the chunk of which, laid out as ``forbidden_pairs``."""
    continuing = np.zeros((len(labels) + 1, len(labels) + 1), dtype=bool)
    tags = _tags_if_any(labels)
    for i, (before, open_kind) in enumerate(tags):
        for j, (after, kind) in enumerate(tags):
            continuing[i, j] = before in "BI" and after in "IE" and kind == open_kind
    return continuing


def type_entropies(labels: Sequence[Any], prefixes: str) -> list[float]:
    """By chunk tag, the log of the number of types if it has one of the prefixes, or else 0."""
    tags = _tags_if_any(labels)
    n_types = len({kind for prefix, kind in tags if prefix != "O"})
    return [math.log(max(1, n_types)) * (prefix in prefixes) for prefix, _ in tags]


def forbidden_pairs(constraints: Any, labels: Sequence[Any]) -> NDArray[np.bool_]:
    """Which label may not follow which; the last row is the start, the last column the end."""
    forbidden = np.zeros((len(labels) + 1, len(labels) + 1), dtype=bool)
    if isinstance(constraints, str):
        tags = [*map(split_tag, labels), ("O", "")]
        marks_ends = any(prefix in "ES" for prefix, _ in tags)
        for i, (before, open_kind) in enumerate(tags):
            for j, (after, kind) in enumerate(tags):
                if after in "IE":
                    forbidden[i, j] = before not in "BI" or kind != open_kind
                else:
                    forbidden[i, j] = marks_ends and before in "BI"
        return forbidden

    index = {label: k for k, label in enumerate([*labels, None])}
    for pair in () if constraints is None else constraints:
        if isinstance(pair, str) or not hasattr(pair, "__len__") or len(pair) != 2:
            raise ValueError(f"constraints must be 'bio' or pairs of labels, got {pair!r} in it.")
        for label in pair:
            if label not in index:
                raise ValueError(
                    f"constraints names {label!r}, which is not among the labels {list(labels)}. "
                    "If it is missing from the training data, declare it in classes."
                )
        forbidden[index[pair[0]], index[pair[1]]] = True
    return forbidden
