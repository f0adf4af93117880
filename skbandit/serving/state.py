"""The service's one row: its settings, and how far it has come."""

import hashlib
import math
import secrets
import time
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, NamedTuple, Self

from sqlalchemy import Connection

from skbandit.engine.validation import COLLECTION, POSITIVE, SHARE, check_value, integer, number
from skbandit.serving import codec, schema
from skbandit.serving.comparison import Trial
from skbandit.serving.database import StorageError

#: Ranges [start, stop) of the numbers in the table ``learned``: the ratings that a model has had.
Lineage = list[list[int]]

FIRST = 0
#: When retention deletes, it keeps only this share of the period, so that it seldom has to.
RETAINED = 0.9
_HISTORY_SIZE = 50


def now() -> float:
    return time.time()


@dataclass(frozen=True)
class Settings:
    """See ``Service``."""

    reward_range: tuple[float, float] = (0.0, 1.0)
    wait: float = 600.0
    silence: float | None = None
    holdout: float = 0.05
    explore: float = 1.0
    retention: float | None = None
    random_state: int | None = None

    def updated(self, changes: dict[str, Any]) -> Self:
        if unknown := changes.keys() - {setting.name for setting in fields(self)}:
            raise TypeError(f"A service has no setting {min(unknown)!r}.")
        new = replace(self, **changes)
        check_value("reward_range", new.reward_range, [COLLECTION])
        ends = tuple(map(float, new.reward_range))
        if len(ends) != 2 or not -math.inf < ends[0] < ends[1] < math.inf:
            raise ValueError(f"reward_range must be (worst, best), got {new.reward_range}.")
        check_value("wait", new.wait, [number(0)])
        check_value("silence", new.silence, [None, number(-math.inf)])
        check_value("holdout", new.holdout, [number(0, 1)])
        check_value("explore", new.explore, SHARE)
        check_value("retention", new.retention, [None, POSITIVE])
        check_value("random_state", new.random_state, [None, integer(0)])
        if new.silence is not None and not ends[0] <= new.silence <= ends[1]:
            raise ValueError(f"silence={new.silence} is outside reward_range={ends}.")
        if new.retention is not None and RETAINED * new.retention <= new.wait:
            raise ValueError("retention must be well above wait, or requests go before they count.")
        return replace(new, reward_range=(ends[0], ends[1]), explore=float(new.explore))

    @property
    def silent_loss(self) -> float | None:
        worst, best = self.reward_range
        return None if self.silence is None else (best - self.silence) / (best - worst)


class ClassChange(NamedTuple):
    #: The number of the first rating that was learned after it.
    position: int
    is_addition: bool
    classes: list[Any]


@dataclass
class State:
    """Only the holder of the database's lock writes it."""

    settings: Settings
    #: Keys the random numbers of each request.
    secret: bytes = b""
    n_writes: int = 0
    #: Rises whenever workers should load anew. Those behind ``required`` must, and at once.
    revision: int = 0
    required: int = 0

    #: Whether the first model has weights, which one that was not fitted gets from its first row.
    is_set_up: bool = True
    estimator: str = ""
    needs_prior: bool = False
    #: Of the data frames that the model was fitted on.
    columns: list[Any] | None = None
    classes: list[Any] | None = None
    class_changes: list[ClassChange] = field(default_factory=list)

    live: int = FIRST
    newest: int = FIRST
    #: Where to fall back to.
    sound: int = FIRST
    trial: Trial = field(default_factory=Trial)
    #: When the holdout's share last changed. Requests from before cannot be pooled with later ones.
    holdout_since: float = 0.0
    has_guard: bool = False
    is_held_back: bool = False
    #: Of the model that new ones must match; ``None`` stands for the live one.
    guard_scores: list[float] | None = None

    #: The learner's, which is longer than the live model's while the guard holds it back.
    lineage: Lineage = field(default_factory=list)
    #: That of the file from which a learner resumes.
    checkpoint: Lineage | None = None
    n_numbered: int = 0
    #: ``n_numbered`` when a model was last published or held back.
    n_reviewed: int = 0
    #: Rises when learned ratings are deleted, which spoils every model made before.
    generation: int = 0
    #: What ``forget`` has yet to do.
    must_relearn: bool = False
    must_erase: bool = False

    #: The learner's ``status_``: in words, and whether it says that it is learning.
    status: tuple[str, bool] | None = None
    history: list[tuple[float, str]] = field(default_factory=list)

    @classmethod
    def new(cls, settings: Settings) -> Self:
        seed = settings.random_state
        source = secrets.token_bytes() if seed is None else str(seed).encode()
        return cls(settings, hashlib.sha256(source).digest())

    @classmethod
    def read(cls, connection: Connection) -> Self:
        # Whatever columns it has, since a newer schema may have others.
        row = connection.exec_driver_sql(f"SELECT * FROM {schema.service.name}").one()._asdict()
        if row["schema_version"] > schema.VERSION:
            raise ValueError(
                f"The database has schema {row['schema_version']}, and this release reads up to "
                f"{schema.VERSION}. Upgrade skbandit."
            )
        values = codec.decode(row["state"])
        values["settings"] = Settings(**values["settings"])
        values["trial"] = Trial(**values["trial"])
        values["class_changes"] = [ClassChange(*change) for change in values["class_changes"]]
        return cls(**values)

    def write(self, connection: Connection) -> None:
        """It refuses a learner that has lost the lock without knowing, as in a broken network."""
        table, expected = schema.service, self.n_writes
        self.n_writes += 1
        row = {name: getattr(self, name) for name in ("n_writes", "revision", "required")}
        row |= {"schema_version": schema.VERSION, "state": codec.encode(asdict(self))}
        if expected == 0:
            connection.execute(table.insert(), row)
        elif not connection.execute(
            table.update().where(table.c.n_writes == expected), row
        ).rowcount:
            raise StorageError("The connection was lost, and another learner has taken over.")

    @property
    def is_flat(self) -> bool:
        """Whether a row is a vector, a record or a text, and not a sequence or a list."""
        return self.estimator in ("BanditClassifier", "Banditron") or self.is_multilabel

    @property
    def is_multilabel(self) -> bool:
        return self.estimator == "BanditMultiLabelClassifier"

    @property
    def is_slate(self) -> bool:
        return self.estimator == "BanditSlateRanker"

    def tell_workers(self, *, at_once: bool) -> None:
        self.revision += 1
        if at_once:
            self.required = self.revision

    def record(self, event: str) -> None:
        self.history = [*self.history, (now(), event)][-_HISTORY_SIZE:]
