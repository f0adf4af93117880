"""Reading downloads and writing prepared files, with the same bytes on every platform."""

import io
import json
import random
from collections.abc import Iterable
from typing import Any

import pandas as pd

#: Unpacked contents, by the files' names.
Files = dict[str, bytes]


def read_csv(content: bytes, **options: Any) -> pd.DataFrame:
    return pd.read_csv(io.BytesIO(content), keep_default_na=False, **options)


def write_csv(frame: pd.DataFrame) -> bytes:
    return frame.to_csv(index=False, lineterminator="\n").encode()


def read_lines(content: bytes) -> list[str]:
    return [line.decode() for line in content.splitlines()]


def read_jsonl(content: bytes) -> list[Any]:
    return list(map(json.loads, content.splitlines()))


def write_jsonl(records: Iterable[Any], separators: tuple[str, str] = (",", ":")) -> bytes:
    lines = (json.dumps(record, ensure_ascii=False, separators=separators) for record in records)
    return "".join(f"{line}\n" for line in lines).encode()


def read_rda(content: bytes) -> dict[str, Any]:
    """The objects in a data file of R. Sparse matrices are left as their slots."""
    import rdata

    as_slots = dict.fromkeys(["dgCMatrix", "realRatingMatrix"], lambda slots, _: slots)
    constructors = {**rdata.conversion.DEFAULT_CLASS_MAP, **as_slots}
    return rdata.read_rda(io.BytesIO(content), constructor_dict=constructors)


def pseudonyms(workers: Iterable[Any]) -> dict[Any, int]:
    """A number in place of each crowd worker's id."""
    order = sorted(set(workers))
    random.Random(0).shuffle(order)
    return {worker: number for number, worker in enumerate(order)}
