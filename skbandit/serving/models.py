"""The stored models: the first, the published versions, and the learner's checkpoint."""

import math
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from sklearn.frozen import FrozenEstimator
from sqlalchemy import Connection, select

from skbandit.features.table import TableFeatures
from skbandit.feedback._records import plain_list
from skbandit.pipeline import StreamingPipeline
from skbandit.serving import codec, rows, saving, schema
from skbandit.serving import state as states
from skbandit.serving.database import Database
from skbandit.serving.saving import Saved
from skbandit.serving.state import FIRST, Lineage, State

_N_LATEST = 10
_table = schema.models


class ModelStore:
    """A pipeline's transformers never change, so they are stored once, and a version without."""

    def __init__(self, database: Database, prior: Any, trusted: Iterable[Any]) -> None:
        self.database, self.prior, self.trusted = database, prior, trusted

    # ---- The first model

    def start(self, connection: Connection, state: State, model: Any) -> None:
        steps, estimator = saving.take_apart(model)
        state.estimator, state.needs_prior = type(estimator).__name__, estimator.prior is not None
        content = saving.dump_steps(steps) if steps else None
        self.steps = [] if content is None else saving.load_steps(content, self.trusted)
        state.columns = _columns_of(steps[0][1]) if steps else None
        write_file(connection, "steps", content)
        if saving.is_fitted(estimator):
            self.add_first(connection, state, estimator)
        else:
            write_file(connection, "unfitted", saving.dump_unfitted(estimator))
            state.is_set_up = False

    def unfitted(self, connection: Connection, state: State) -> Any:
        content = read_file(connection, "unfitted") or b""
        return saving.load_unfitted(content, self.check_prior(state), self.trusted)

    def add_first(self, connection: Connection, state: State, estimator: Any) -> None:
        _insert(connection, FIRST, [], saving.dump_policy(estimator))
        _write_learner(connection, "first", saving.dump_learner(estimator))
        write_file(connection, "unfitted", None)
        state.is_set_up = True
        if not self.steps:
            state.columns = _columns_of(estimator)
        state.classes = plain_list(estimator.classes_) if hasattr(estimator, "classes_") else None
        state.tell_workers(at_once=True)

    # ---- Inputs

    @cached_property
    def steps(self) -> saving.Steps:
        with self.database.transaction(writes=False) as connection:
            content = read_file(connection, "steps")
        return [] if content is None else saving.load_steps(content, self.trusted)

    def transform(self, state: State, inputs: list[Any]) -> Any:
        """The batch that the estimator gets for these rows."""
        X = stack(state, inputs)
        for _, step in self.steps[:-1]:
            X = step.transform(X)
        return X

    def whole(self, estimator: Any) -> Any:
        """The estimator in its pipeline, if it came in one."""
        if not self.steps:
            return estimator
        return StreamingPipeline([*self.steps[:-1], (self.steps[-1][0], estimator)])

    # ---- Versions

    def load(self, connection: Connection, state: State, version: int) -> Any:
        """A kept version, with today's classes."""
        lineage = lineage_of(connection, version)
        estimator = saving.load_estimator(_content(connection, version), self.check_prior(state))
        return change_classes(estimator, state, end_of(lineage))

    def resume(self, connection: Connection, state: State, lineage: Lineage) -> tuple[Any, Lineage]:
        """The learner that has had the longest beginning of a lineage, and that beginning."""
        if state.checkpoint is not None and begins_with(lineage, state.checkpoint):
            name, start = "checkpoint", state.checkpoint
        else:
            name, start = "first", []
        saved = Saved(*(read_file(connection, f"{name}.{part}") or b"" for part in Saved._fields))
        return saving.load_estimator(saved, self.check_prior(state)), start

    def check_prior(self, state: State) -> Any:
        if state.needs_prior and self.prior is None:
            raise ValueError(
                "This service's model has a prior, which is not stored. Give it with prior=."
            )
        return self.prior


def stack(state: State, inputs: list[Any]) -> Any:
    return rows.stack(inputs, state.is_flat, state.columns if state.is_flat else None)


def _columns_of(model: Any) -> list[Any] | None:
    """Those of the frame that must be built for it from dicts."""
    if isinstance(model.estimator if isinstance(model, FrozenEstimator) else model, TableFeatures):
        return None
    names = getattr(model, "feature_names_in_", None)
    return None if names is None else plain_list(names)


def publish(connection: Connection, state: State, content: Saved, lineage: Lineage) -> None:
    state.live = state.newest = state.newest + 1
    _insert(connection, state.live, lineage, content)
    state.tell_workers(at_once=False)
    needed = {FIRST, state.sound, state.trial.version}
    for version in set(kept_versions(connection)) - needed:
        # The rounder its number in binary, the longer a version stays.
        if state.newest - version >= max(_N_LATEST, 4 * (version & -version)):
            connection.execute(_table.delete().where(_table.c.version == version))


def write_checkpoint(
    connection: Connection, state: State, saved: Saved | None, lineage: Lineage
) -> None:
    _write_learner(connection, "checkpoint", saved)
    state.checkpoint = lineage if saved else None


def kept_versions(connection: Connection) -> dict[int, float]:
    query = select(_table.c.version, _table.c.time).order_by(_table.c.version)
    return {row.version: row.time for row in connection.execute(query)}


def lineage_of(connection: Connection, version: int) -> Lineage:
    if version not in (kept := list(kept_versions(connection))):
        raise ValueError(f"Version {version!r} is not kept. These are: {kept}.")
    query = select(_table.c.lineage).where(_table.c.version == int(version))
    return codec.decode(connection.execute(query).scalar_one())


def _content(connection: Connection, version: int) -> Saved:
    query = select(_table.c.public, _table.c.private).where(_table.c.version == int(version))
    return Saved(*connection.execute(query).one())


def _insert(connection: Connection, version: int, lineage: Lineage, content: Saved) -> None:
    row = {"version": version, "time": states.now(), "lineage": codec.encode(lineage)}
    connection.execute(_table.insert(), row | content._asdict())


def _write_learner(connection: Connection, name: str, saved: Saved | None) -> None:
    for part in Saved._fields:
        write_file(connection, f"{name}.{part}", saved and getattr(saved, part))


def read_file(connection: Connection, name: str) -> bytes | None:
    return connection.scalar(select(schema.files.c.content).where(schema.files.c.name == name))


def write_file(connection: Connection, name: str, content: bytes | None) -> None:
    connection.execute(schema.files.delete().where(schema.files.c.name == name))
    if content is not None:
        connection.execute(schema.files.insert(), {"name": name, "content": content})


# ---- Lineages


def end_of(lineage: Lineage) -> int:
    return lineage[-1][1] if lineage else 0


def begins_with(lineage: Lineage, start: Lineage) -> bool:
    end = end_of(start)
    return start == [[low, min(high, end)] for low, high in lineage if low < end]


def extended(lineage: Lineage, start: int, stop: int) -> Lineage:
    if start == stop:
        return lineage
    if lineage and end_of(lineage) == start:
        return [*lineage[:-1], [lineage[-1][0], stop]]
    return [*lineage, [start, stop]]


def change_classes(estimator: Any, state: State, start: int, stop: float = math.inf) -> Any:
    """Make the changes whose positions are in [start, stop)."""
    for position, is_addition, classes in state.class_changes:
        if start <= position < stop:
            (estimator.add_classes if is_addition else estimator.remove_classes)(classes)
    return estimator
