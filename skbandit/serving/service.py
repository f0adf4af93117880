"""The public face of serving."""

import math
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any, Self

from sqlalchemy import Connection

from skbandit.feedback._records import is_missing, plain_list
from skbandit.serving import codec, forgetting, models, ratings, rows, saving
from skbandit.serving import state as states
from skbandit.serving.comparison import Trial, guard_scores
from skbandit.serving.database import open_database
from skbandit.serving.decisions import Decision, Worker, check_id, make_request
from skbandit.serving.learner import Learner, Progress
from skbandit.serving.models import ModelStore
from skbandit.serving.report import Report, make_report
from skbandit.serving.state import ClassChange, Settings, State

_FEWEST_GUARD_ROWS = 20


class Service:
    """A model that decides, is rated later and learns, with all its state in one database.

    Any number of threads, processes and machines may open the same service. The first to give a
    ``model`` creates it. The others may repeat that call, or give the URL alone.

    Parameters
    ----------
    url : str or path-like
        ``"sqlite:///router.db"`` or just a path, or ``"postgresql://user@host/database"``.
    model : bandit estimator or pipeline, default=None
        The first model, fitted or not; a pipeline's transformers must be. It is copied. A service
        that has decided anything keeps its own, and takes only the prior of this one.
    prior : estimator or callable, default=None
        Without ``model``: its prior, which is not stored. ``rate`` and ``report`` need none.
    trusted : list of str, functions or classes, default=()
        What a pipeline's steps may use, as for :func:`skbandit.load`.
    guard : (X, y), default=None
        At least 20 labelled rows. No model is published that is clearly worse on them.
    reward_range : (float, float), default=(0, 1)
        The worst and the best reward.
    wait : float, default=600
        The seconds from a decision until it settles, and its ratings are learned.
    silence : float, default=None
        The reward of a request that settles without a rating, such as 0 for clicks. By default it
        counts as no answer.
    holdout : float, default=0.05
        The share of requests that the first model goes on serving, for comparison.
    explore : float, default=1
        As for ``sample``.
    retention : float, default=None
        The seconds for which requests are kept at most. By default, for ever.
    random_state : int, default=None
        Makes the draws depend only on the request ids and the models.

    Examples
    --------
    >>> import tempfile
    >>> from skbandit import BanditClassifier
    >>> from skbandit.serving import Service
    >>> model = BanditClassifier(classes=["billing", "delivery"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     with Service(f"sqlite:///{folder}/router.db", model, wait=0) as service:
    ...         team = service.decide("ticket-17", {"word": "invoice"}).output
    ...         service.rate("ticket-17", reward=team == "billing")
    ...         print(service.learn())
    Ratings learned: 1. Version 1 is serving.
    """

    def __init__(
        self,
        url: str | os.PathLike[str],
        model: Any = None,
        *,
        prior: Any = None,
        trusted: Iterable[Any] = (),
        guard: tuple[Any, Any] | None = None,
        **settings: Any,
    ) -> None:
        if model is not None:
            if prior is not None:
                raise ValueError("Give the prior to the model. prior= is for opening without one.")
            prior = saving.take_apart(model)[1].prior
        self._database = open_database(url)
        self._store = ModelStore(self._database, prior, trusted)
        try:
            state = self._open(model, guard, settings)
        except BaseException:
            self.close()
            raise
        self._is_flat = state.is_flat
        self._worker = Worker(self._database, self._store)
        self._learner = Learner(self._database, self._store)
        self._ratings = ratings.RatingWriter(self._database, state.settings.reward_range)

    # ---- Serving

    def decide(
        self, request_id: Any, row: Any, *, user: Any = None, allowed: Any = None
    ) -> Decision:
        """Choose an output for one request, and record it before returning.

        The same id gets the same answer again. With another input, it raises ``ValueError``.

        Parameters
        ----------
        request_id : str, int or UUID
            What ratings will refer to.
        row : object
            One row of the model's ``X``: a dict, a vector, a text, a row of a frame, a list of
            tokens, ``Candidates`` or a ``Hypergraph``. A dict serves where a frame is expected.
        user : str, int or UUID, default=None
            Whose request it is, for :meth:`forget`.
        allowed : list of classes, default=None
            For a classifier, the classes that this request may get.

        Returns
        -------
        decision : Decision
        """
        return self._worker.decide([make_request(request_id, row, user, allowed, self._is_flat)])[0]

    def decide_many(
        self, request_ids: Any, X: Any, *, users: Any = None, allowed: Any = None
    ) -> list[Decision]:
        """Decide a batch in one transaction. If a request is refused, none is recorded.

        Parameters
        ----------
        request_ids, X, users, allowed
            One entry for each request, as for :meth:`decide`.

        Returns
        -------
        decisions : list of Decision
        """
        ids = rows.split(request_ids)
        columns = []
        for name, given in (("X", X), ("users", users), ("allowed", allowed)):
            columns.append([None] * len(ids) if given is None else rows.split(given))
            if len(columns[-1]) != len(ids):
                raise ValueError(f"{name} has {len(columns[-1])} rows for {len(ids)} request ids.")
        requests = [
            make_request(request_id, row, None if is_missing(user) else user, names, self._is_flat)
            for request_id, row, user, names in zip(ids, *columns, strict=True)
        ]
        for request_id, count in Counter(request.id for request in requests).most_common(1):
            if count > 1:
                raise ValueError(f"The request {request_id!r} is in the batch {count} times.")
        return self._worker.decide(requests) if requests else []

    def rate(
        self,
        request_id: Any,
        *,
        reward: Any = None,
        loss: Any = None,
        correction: Any = None,
        rater: Any = None,
    ) -> None:
        """Record a rating, even if its decision is yet to come.

        A rater's new rating of a request replaces the old one, and is not learned a second time.

        Parameters
        ----------
        request_id : str, int or UUID
            As given to :meth:`decide`.
        reward, loss : float or list, default=None
            A reward within ``reward_range``, or a loss in [0, 1]. A list has one, or ``None``, for
            each token, label or position.
        correction : output, default=None
            The right answer.
        rater : str, int or UUID, default=None
            Who rated. Ratings without a rater count as one person's.
        """
        rater = "" if rater is None else check_id("rater", rater)
        self._ratings.write(check_id("request_id", request_id), rater, reward, loss, correction)

    # ---- Learning

    def learn(self) -> Progress:
        """Take in the ratings that have settled, each exactly once, and publish a model.

        If another caller is at it, this returns at once.

        Returns
        -------
        progress : Progress
        """
        with self._locked(wait=False) as state:
            if state is None:
                return Progress("busy", self.version)
            forgetting.forget_old(self._learner, state)
            forgetting.finish(self._learner, state)
            return self._learner.learn(state)

    def add_classes(self, classes: Any) -> None:
        """Add classes or labels to every model, the holdout's too, from the next request on."""
        self._change_classes(classes, is_addition=True)

    def remove_classes(self, classes: Any) -> None:
        """Retire classes or labels: no worker gives them to another request."""
        self._change_classes(classes, is_addition=False)

    def rollback(self, version: int) -> None:
        """Serve one of the kept ``versions``, and learn on from it.

        The ratings that it has not had stay in the database, but are not learned again.
        """
        with self._locked() as state:
            forgetting.finish(self._learner, state)
            event = f"Rolled back from version {state.live} to {version}."
            self._learner.roll_back(state, version, event)

    def forget(self, *, user: Any) -> int:
        """Delete a user's requests and ratings, and learn again without them.

        Only the first model and the new one are kept. It takes as long as learning from all
        ratings does, and other calls wait while the database's files are rewritten.

        Parameters
        ----------
        user : str, int, UUID, or a list of them
            As given to :meth:`decide`, or to :meth:`rate` as the rater.

        Returns
        -------
        n_deleted : int
            The requests and ratings.
        """
        is_many = isinstance(user, Iterable) and not isinstance(user, str | bytes)
        users = [check_id("user", one) for one in (rows.split(user) if is_many else [user])]
        with self._locked() as state:
            self._store.check_prior(state)
            return forgetting.forget_users(self._learner, state, users)

    def configure(self, **changes: Any) -> None:
        """Change ``wait``, ``silence``, ``holdout``, ``explore``, ``retention`` or ``guard``.

        A new ``holdout`` starts the comparison with the first model afresh.
        """
        if fixed := changes.keys() & {"reward_range", "random_state"}:
            raise ValueError(f"{min(fixed)} cannot change in a service that exists.")
        with self._locked() as state, self._database.transaction() as connection:
            if "guard" in changes:
                self._set_guard(connection, state, changes.pop("guard"))
            old, state.settings = state.settings, state.settings.updated(changes)
            if state.settings.holdout != old.holdout:
                state.holdout_since = states.now()
                state.trial = Trial(state.holdout_since, state.live)
            state.tell_workers(at_once=True)
            state.write(connection)

    # ---- Looking

    def report(self) -> Report:
        """How the service is doing: figures, and a page that needs no other file.

        Returns
        -------
        report : Report
        """
        with self._reading() as (connection, state):
            return make_report(connection, state)

    def export(self, *, since: datetime | None = None) -> tuple[Any, Any]:
        """The settled requests, for :func:`skbandit.evaluate` or ``fit``.

        There is a row for each rater of a request, and one for a request that nobody rated.

        Parameters
        ----------
        since : datetime, default=None
            Leave out earlier requests, such as those that a model has learned from.

        Returns
        -------
        X : input of n_rows rows
        log : ndarray of shape (n_rows,)
        """
        start = -math.inf if since is None else since.timestamp()
        with self._reading() as (connection, state):
            self._database.expect_few_rows(connection)
            feedback = ratings.export(connection, state, start, states.now() - state.settings.wait)
        inputs = [codec.decode(item.decision.input) for item in feedback]
        return models.stack(state, inputs) if inputs else [], ratings.as_log(feedback)

    def load(self, version: int | None = None) -> Any:
        """A copy of the live model, or of one of the kept ``versions``, without past ratings."""
        with self._reading() as (connection, state):
            if not state.is_set_up:
                return self._store.whole(self._store.unfitted(connection, state))
            version = state.live if version is None else version
            return self._store.whole(self._store.load(connection, state, version))

    @property
    def version(self) -> int:
        """The number of the model that serves; 0 is the first."""
        with self._reading() as (_, state):
            return state.live

    @property
    def versions(self) -> dict[int, datetime]:
        """When each kept model was published: the first, the last ten, and ever fewer between."""
        with self._reading() as (connection, _):
            kept = models.kept_versions(connection)
        return {version: datetime.fromtimestamp(time, UTC) for version, time in kept.items()}

    def close(self) -> None:
        """Close the idle connections. A later call opens new ones."""
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Service in {self._database.name}>"

    # ---- Opening

    def _open(self, model: Any, guard: Any, settings: dict[str, Any]) -> State:
        database = self._database
        if not database.exists():
            if model is None:
                raise ValueError(
                    f"There is no service in {database.name}. Give a model to start one."
                )
            state = State.new(Settings().updated(settings))
            with database.lock(wait=True):
                if not database.exists():
                    with database.creating() as connection:
                        self._store.start(connection, state, model)
                        self._set_guard(connection, state, guard)
                        state.write(connection)
                    return state

        with self._reading() as (connection, state):
            stored_guard = None if guard is None else models.read_file(connection, "guard")
        wanted = state.settings.updated(settings)
        differences = [n for n in settings if getattr(wanted, n) != getattr(state.settings, n)]
        if differences:
            name = differences[0]
            raise ValueError(
                f"The service in {database.name} has {name}={getattr(state.settings, name)}, not "
                f"{settings[name]}. To change a setting, call configure."
            )
        if guard is not None and not codec.is_same(
            _encode_guard(guard), stored_guard or codec.NULL
        ):
            raise ValueError(f"The service in {database.name} has another guard. Call configure.")
        if model is not None and not state.is_set_up:
            with database.lock(wait=True), database.transaction() as connection:
                if not (state := State.read(connection)).is_set_up:
                    self._store.start(connection, state, model)
                    state.write(connection)
        elif model is not None:
            _check_is_known(saving.take_apart(model)[1], state)
        if self._store.prior is not None and not state.needs_prior:
            raise ValueError(f"The service in {database.name} was started without a prior.")
        return state

    def _set_guard(self, connection: Connection, state: State, guard: Any) -> None:
        content = None if guard is None else _encode_guard(guard).encode()
        if content is not None:  # a mistake in the rows must not stop the learner later
            inputs, y = codec.decode(content)
            if state.is_set_up:
                estimator = self._store.load(connection, state, state.live)
            else:
                estimator = self._store.unfitted(connection, state)
            estimator.sample(X := self._store.transform(state, inputs))
            guard_scores(estimator, X, y)
            if state.is_flat and not state.is_multilabel:
                _check_overlap(y, plain_list(estimator.classes_))
        models.write_file(connection, "guard", content)
        state.has_guard, state.guard_scores = content is not None, None
        if state.is_held_back:
            state.n_reviewed = 0  # the next call of learn looks at that model again

    def _change_classes(self, classes: Any, is_addition: bool) -> None:
        classes = _plain(classes)
        with self._locked() as state:
            if not state.is_set_up:
                raise ValueError("Nothing has been decided yet, so give the model those classes.")
            with self._database.transaction(writes=False) as connection:
                estimator = self._store.load(connection, state, state.live)
            if not hasattr(estimator, "add_classes"):
                raise TypeError(f"The classes of a {type(estimator).__name__} cannot change.")
            (estimator.add_classes if is_addition else estimator.remove_classes)(classes)
            if plain_list(estimator.classes_) == state.classes:
                return
            state.classes, state.guard_scores = plain_list(estimator.classes_), None
            state.class_changes.append(ClassChange(state.n_numbered, is_addition, classes))
            state.record(f"{'Added' if is_addition else 'Removed'} {', '.join(map(str, classes))}.")
            state.tell_workers(at_once=True)
            with self._database.transaction() as connection:
                state.write(connection)

    @contextmanager
    def _reading(self) -> Iterator[tuple[Connection, State]]:
        with self._database.transaction(writes=False) as connection:
            yield connection, State.read(connection)

    @contextmanager
    def _locked(self, *, wait: bool = True) -> Iterator[Any]:
        """The state, or ``None`` if another holds the lock and this call will not ``wait``."""
        with self._database.lock(wait=wait) as is_held:
            with self._reading() as (_, state):
                pass
            yield state if is_held else None
        self._worker.expire()


def _plain(classes: Any) -> list[Any]:
    return codec.decode(codec.encode(rows.split(classes)))


def _encode_guard(guard: Any) -> str:
    if not (isinstance(guard, tuple | list) and len(guard) == 2):
        raise TypeError("guard must be a pair (X, y) of labelled rows.")
    inputs, y = map(rows.split, guard)
    if len(inputs) != len(y) or len(y) < _FEWEST_GUARD_ROWS:
        raise ValueError(
            f"guard needs at least {_FEWEST_GUARD_ROWS} rows and a label for each, got "
            f"{len(inputs)} and {len(y)}."
        )
    return codec.encode([inputs, y])


def _check_overlap(labels: list[Any], classes: list[Any]) -> None:
    if not set(labels) & set(classes):
        raise ValueError(f"None of the guard's labels, such as {labels[0]!r}, is a class.")


def _check_is_known(estimator: Any, state: State) -> None:
    """A program that lists other classes than the service's would wait for them in vain."""
    if type(estimator).__name__ != state.estimator:
        raise ValueError(f"The service has a {state.estimator}, not a {type(estimator).__name__}.")
    listed = getattr(estimator, "classes_", getattr(estimator, "classes", None))
    if listed is None or state.classes is None:
        return
    changed = {name for change in state.class_changes for name in change.classes}
    if others := (set(_plain(listed)) ^ set(state.classes)) - changed:
        raise ValueError(
            f"The model and the service differ in the classes {sorted(others, key=str)}. Call "
            "add_classes or remove_classes on the service."
        )
