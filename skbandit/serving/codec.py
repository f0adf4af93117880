"""Inputs and outputs as JSON. What JSON has no word for is ``{"$": kind, "value": ...}``."""

import json
from base64 import b64decode, b64encode
from collections.abc import Callable, Mapping, Set
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
from scipy import sparse

from skbandit.feedback._records import is_missing
from skbandit.feedback.records import object_array
from skbandit.serving.rows import Record, library_of, make_frame
from skbandit.structures.candidates import Candidates
from skbandit.structures.frames import column_names, is_frame, is_series, to_list
from skbandit.structures.hypergraph.graph import Hypergraph

NULL = "null"
_PLAIN = frozenset({str, int, float, bool, type(None)})


def encode(value: Any) -> str:
    """ASCII, so that any text fits any database."""
    return NULL if value is None else json.dumps(_to_json(value))


def decode(text: str | bytes) -> Any:
    if text == NULL:
        return None
    return _DECODER.decode(text if isinstance(text, str) else text.decode())


def is_same(first: str, second: str | bytes) -> bool:
    """Whether two encoded values are equal, whatever their containers and the order of keys."""

    def read(text: str | bytes) -> Any:
        return json.loads(text, object_hook=_comparable, parse_constant=_comparable_constant)

    return first == second or read(first) == read(second)


def _tagged(kind: str, *parts: Any) -> dict[str, Any]:
    return {"$": kind, "value": [_to_json(part) for part in parts]}


def _to_json(value: Any) -> Any:
    if type(value) in _PLAIN:
        return value
    match value:
        case np.ndarray() if value.dtype.kind in "biufMm":
            return {"$": "array", "value": [value.dtype.str, value.shape, _text(value.tobytes())]}
        case np.generic():
            return _scalar_to_json(value)
        case np.ndarray():
            return _tagged("objects", list(value.shape), value.ravel().tolist())
        case list() | range():
            return [_to_json(item) for item in value]
        case Record():
            return _tagged("record", value.library, dict(value))
        case Mapping() if "$" not in value and all(type(key) is str for key in value):
            return {key: _to_json(item) for key, item in value.items()}
        case Mapping():
            return _tagged("dict", *map(list, value.items()))
        case tuple():
            return _tagged("tuple", *value)
        case Set():
            return _tagged("set", *sorted(value, key=repr))
        case Candidates():
            items, names = value.items, value.feature_names
            lists = [None if given is None else list(given) for given in (items, names)]
            return _tagged("candidates", value.features, value.context, *lists)
        case Hypergraph():
            edges = value.with_features(np.zeros((value.n_edges, 0))).edges()
            bare = [[edge.head, list(edge.tails), edge.target, None, edge.source] for edge in edges]
            return _tagged("hypergraph", bare, value.features, value.feature_names)
    if sparse.issparse(value):
        rows = sparse.csr_array(value.reshape(1, -1) if value.ndim == 1 else value)
        return _tagged("sparse", list(rows.shape), rows.data, rows.indices, rows.indptr)
    if is_frame(value):
        return _tagged("frame", library_of(value), column_names(value), to_list(value))
    if is_series(value):
        return _to_json(to_list(value))
    if hasattr(value, "tolist"):  # such as pandas' indexes and arrays
        return _to_json(value.tolist())
    return _scalar_to_json(value)


def _scalar_to_json(value: Any) -> Any:
    match value:
        case np.datetime64() | np.timedelta64():
            return _tagged("scalar", np.array(value))
        case np.bool_() | np.integer() | np.str_():
            return value.item()
        case np.floating():
            return float(value)
        case _ if is_missing(value):
            return None
        case str() | int() | float():  # such as the members of an enum
            return value
        case bytes():
            return _tagged("bytes", _text(value))
        case datetime():
            return _tagged("datetime", value.isoformat(), getattr(value.tzinfo, "key", None))
        case date() | time():
            return _tagged("date" if isinstance(value, date) else "time", value.isoformat())
        case timedelta():
            return _tagged("timedelta", value.days, value.seconds, value.microseconds)
        case Decimal() | UUID():
            return _tagged("decimal" if isinstance(value, Decimal) else "uuid", str(value))
    raise TypeError(
        f"A {type(value).__name__} cannot be stored. Use numbers, text, dates, arrays, frames, "
        "and lists or dicts of them."
    )


def _text(data: bytes) -> str:
    return b64encode(data).decode()


def _array(dtype: str, shape: list[int], data: str) -> Any:
    return np.frombuffer(bytearray(b64decode(data)), dtype).reshape(shape)


def _datetime(text: str, zone: str | None) -> datetime:
    moment = datetime.fromisoformat(text)
    return moment if zone is None else moment.astimezone(ZoneInfo(zone))


_READERS: dict[str, Callable[..., Any]] = {
    "array": _array,
    "bytes": b64decode,
    "candidates": lambda features, context, items, names: Candidates(
        features, items, context, feature_names=names
    ),
    "date": date.fromisoformat,
    "datetime": _datetime,
    "decimal": Decimal,
    "dict": lambda *pairs: dict(pairs),
    "frame": make_frame,
    "hypergraph": lambda edges, *features: Hypergraph(edges).with_features(*features),
    "objects": lambda shape, items: object_array(items).reshape(shape),
    "record": Record,
    "scalar": lambda array: array[()],
    "set": lambda *items: frozenset(items),
    "sparse": lambda shape, *parts: sparse.csr_array(parts, tuple(shape), copy=True),
    "time": time.fromisoformat,
    "timedelta": timedelta,
    "tuple": lambda *items: items,
    "uuid": UUID,
}


def _from_json(value: dict[str, Any]) -> Any:
    return _READERS[value["$"]](*value["value"]) if "$" in value else value


_DECODER = json.JSONDecoder(object_hook=_from_json)


def _comparable(value: dict[str, Any]) -> Any:
    match value.get("$"):
        case "array":
            array = _array(*value["value"])
            return np.where(array == array, array.astype(object), np.array(None)).tolist()
        case "objects" | "record":
            return value["value"][1]
        case "tuple":
            return value["value"]
        case "dict":
            return sorted(value["value"], key=repr)
    return value


def _comparable_constant(name: str) -> float | None:
    return None if name == "NaN" else float(name)
