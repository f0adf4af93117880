"""Logs of pages with a row for each item, in a table."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from skbandit.feedback._records import is_missing
from skbandit.feedback.records import LoggedDecision, object_array
from skbandit.io._cells import column_key
from skbandit.io._schema import Origin, Schema
from skbandit.io._table_reader import TableReader
from skbandit.io._text import FilePath, quote
from skbandit.structures.candidates import Candidates

__all__ = ["read_slate_log"]


class _Row(NamedTuple):
    line: int
    position: float | None
    item: Any
    features: dict[str, Any]
    #: Its loss and probability; the output is the request.
    decision: LoggedDecision


def read_slate_log(
    path: FilePath,
    *,
    request: str,
    position: str | None,
    reward: str | None,
    reward_range: tuple[float, float] = (0.0, 1.0),
    rating_words: Mapping[str, float | None] | None = None,
    item: str | None = None,
    prob: str | None = None,
    page_log_prob: str | None = None,
    rater: str | None = None,
    features: Sequence[str] | None = None,
    text_columns: Sequence[str] = (),
    schema: Mapping[str, Any] | None = None,
    return_schema: bool = False,
    delimiter: str | None = None,
    decimal: str | None = None,
    quotes: bool = True,
    encoding: str | None = None,
) -> Any:
    """Read a log with one row for each item of each page, for a :class:`BanditSlateRanker`.

    The rows of a request, in any order, are its candidates. Those with a position were shown.

    Parameters
    ----------
    path : str or path-like
        The file, as for :func:`read_log`.
    request : str
        The column of the page's id.
    position : str or None
        The column of the item's place on the page, counted from 0 or from 1 without gaps. ``None``
        is for requests that are still to be decided.
    reward : str or None
        The column of clicks or ratings. An empty cell means that the item was not seen.
    reward_range, rating_words
        As for :func:`read_log`.
    item : str, default=None
        The column of the item's id. Without it, an item is its index among its request's rows.
    prob : str, default=None
        The column of the chance that this item would be at this position.
    page_log_prob : str, default=None
        Or that of the whole page's log-probability, as ``sample`` gives it.
    rater : str, default=None
        The column of who saw the page.
    features : sequence of str, default=None
        The item's features; by default those of ``schema``, or all columns that are left. Text is
        taken for a category.
    text_columns, schema, return_schema, delimiter, decimal, quotes, encoding
        As for :func:`read_log`.

    Returns
    -------
    X : list of Candidates
        One for each request, in the order in which they first appear.
    log : ndarray of shape (n_requests,), or None
    schema : dict
        Only with ``return_schema``.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import mkdtemp
    >>> from skbandit.io import read_slate_log
    >>> path = Path(mkdtemp(), "clicks.csv")
    >>> _ = path.write_text("id,rank,click,price\\nr1,2,1,9.5\\nr1,1,0,20\\nr1,,,31\\n")
    >>> X, log = read_slate_log(path, request="id", position="rank", reward="click")
    >>> X[0].features[0], log[0].output, log[0].loss
    ({'price': 9.5}, [1, 0], (1.0, 0.0))
    """
    if prob is not None and page_log_prob is not None:
        raise ValueError("Give prob or page_log_prob, not both.")
    if (position is None) != (reward is None):
        raise ValueError("Name both position and reward or, for requests alone, neither.")
    names = {"outputs": request, "reward": reward, "prob": prob, "log_prob": page_log_prob}
    names["rater"] = rater
    roles = {role: column_key(name) for role, name in names.items() if name is not None}
    place, name = (None if key is None else column_key(key) for key in (position, item))
    settled = Schema(**copy.deepcopy(dict(schema or {})))
    keys = None if features is None else list(map(column_key, features))
    if keys is None and schema is not None:
        keys = list(settled.columns)
    if place in (keys or ()):
        raise ValueError("The position cannot be a feature: it is not known before the ranking.")
    own = {key: kind for key, kind in ((place, "number"), (name, "category")) if key is not None}
    settled.columns |= own
    settled.label_type = "category"
    reader = TableReader(
        path,
        roles if reward is not None else {"label": roles["outputs"]},
        None if keys is None else list(dict.fromkeys([*keys, *own])),
        settled,
        text_columns=list(map(column_key, text_columns)),
        reward_range=reward_range,
        rating_words=rating_words,
        delimiter=delimiter,
        decimal=decimal,
        quotes=quotes,
        encoding=encoding,
    )
    reader.settle()
    origin = reader.origin
    columns = {key: column.tolist() for key, column in next(reader.batches()).items()}
    if missing := sorted(own.keys() - columns.keys()):
        raise ValueError(f"{path} has no column {missing[0]!r}.")
    keys = [key for key in settled.columns if key not in own] if keys is None else keys

    pages: dict[Any, list[_Row]] = {}
    lines = chain.from_iterable(block.lines for block in reader.blocks())
    for k, (line, given) in enumerate(zip(lines, columns.pop(None), strict=True)):
        decision = given if reward is not None else LoggedDecision(given)
        cells = {key: column[k] for key, column in columns.items() if not is_missing(column[k])}
        values = {key: cells[key] for key in keys if key in cells}
        if name is not None and cells.get(name) in (None, ""):
            raise origin.error(line, f"the column {name!r} is empty")
        row = _Row(line, cells.get(place), cells.get(name), values, decision)
        pages.setdefault(decision.output, []).append(row)

    X = [
        Candidates([row.features for row in rows], [row.item for row in rows] if name else None)
        for rows in pages.values()
    ]
    log = None
    if reward is not None:
        positions = (row.position for rows in pages.values() for row in rows)
        top = 0 if 0 in positions else 1
        log = object_array([_page(origin, rows, top, prob is not None) for rows in pages.values()])
    if not return_schema:
        return X, log
    # The ids of requests are of no use to a later file, and a value on many rows may be of one.
    settled.columns = {key: settled.columns[key] for key in keys}
    settled.labels, settled.categories = [], {}
    return X, log, asdict(settled)


def _page(origin: Origin, rows: list[_Row], top: int, has_probs: bool) -> LoggedDecision:
    request = f"the request {quote(rows[0].decision.output)}"
    for row in rows:
        if row.position is None and row.decision.loss not in (None, 1):
            raise origin.error(row.line, "an item without a position has a reward")
    places = np.array([row.position for row in rows], dtype=np.float64)
    index = np.argsort(places, kind="stable")[: np.count_nonzero(~np.isnan(places))].tolist()
    if not index:
        raise origin.error(rows[0].line, f"no item of {request} has a position")
    shown, items = [rows[k] for k in index], set()
    for expected, row in enumerate(shown, top):
        if row.position != expected:
            cause = f"{request} has position {row.position:g} where {expected} should come"
            raise origin.error(row.line, cause)
        if row.item is not None and row.item in items:
            raise origin.error(row.line, f"{request} shows {quote(row.item)} twice")
        items.add(row.item)
    log_probs: Any = tuple(row.decision.log_prob for row in shown)
    if len(set(log_probs)) > 1 and (None in log_probs or not has_probs):
        cause = "a probability for only some" if has_probs else "different probabilities in its"
        raise origin.error(shown[0].line, f"{request} has {cause} positions")
    return LoggedDecision(
        index if shown[0].item is None else [row.item for row in shown],
        tuple(row.decision.loss for row in shown),  # type: ignore[misc]
        log_probs if has_probs and None not in log_probs else log_probs[0],
        index,
        rater=shown[0].decision.rater,
    )
