"""``rate`` and ``learn``: settling, exactly once, classes, fallback, the guard and forgetting."""

import itertools
import threading
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import sqlalchemy as sa
import toys
from numpy.testing import assert_array_equal
from traffic import assert_has_learned, play, rows

from benchmarks.serving import first_alarms, first_model, query, request
from skbandit import BanditClassifier, BanditCRF, BanditSlateRanker, StructuredLikelihood, logged
from skbandit.serving import StorageError, codec, database, learner, schema
from skbandit.serving.database import SQLite
from skbandit.serving.state import State

ROW = request(0)[0]


def learned(url):
    columns = schema.learned.c["request_id", "rater", "loss", "correction"]
    return [tuple(row) for row in query(url, sa.select(*columns).order_by(schema.learned.c.number))]


def test_ratings_may_repeat_change_overtake_and_come_from_several(on_both, clock):
    service = on_both(first_model(), reward_range=(1, 5), wait=600)
    service.rate("early", reward=5)
    for name in ("early", "twice", "revised", "crowd", "corrected", "unrated"):
        service.decide(name, ROW)
    for _ in range(2):
        service.rate("twice", reward=4, rater="a")
    service.rate("revised", reward=1)
    service.rate("revised", reward=3)
    service.rate("crowd", reward=1, rater="a")
    service.rate("crowd", loss=0.0, rater=7)
    service.rate("corrected", reward=1)
    service.rate("corrected", correction=np.int64(2))
    service.rate("stray", reward=1)
    assert service.learn().outcome == "idle"
    clock.time += 600
    assert service.learn().n_learned == 6
    assert learned(on_both.url) == [
        ("early", "", "0.0", "null"),
        ("twice", "a", "0.25", "null"),
        ("revised", "", "0.5", "null"),
        ("crowd", "a", "1.0", "null"),
        ("crowd", "7", "0.0", "null"),
        ("corrected", "", "1.0", "2"),
    ]
    service.rate("twice", reward=4, rater="a")
    assert service.learn().outcome == "idle"
    report = service.report()
    assert (report.n_ratings, report.n_corrections, report.n_unmatched, report.n_late) == (
        7,
        1,
        1,
        0,
    )


def test_early_clicks_wait_for_the_silences_of_their_time(on_both, clock):
    service = on_both(first_model(), wait=600, silence=0)
    X, y = rows(range(100))
    found = service.decide_many(range(100), X)
    clicks = [decision.output == answer for decision, answer in zip(found, y, strict=True)]
    for k in np.flatnonzero(clicks)[::-1]:
        service.rate(k, reward=1)
    clock.time += 599
    assert service.learn().n_learned == 0
    clock.time += 1
    assert service.learn().n_learned == 100
    outputs, log_probs = zip(*((d.output, d.log_prob) for d in found), strict=True)
    assert_has_learned(service, X, logged(outputs, reward=clicks, log_prob=log_probs))


def test_a_late_rating_is_learned_once_and_its_revision_is_only_kept(on_both, clock):
    service = on_both(first_model(), wait=10)
    service.decide("a", ROW)
    clock.time += 20
    service.learn()
    service.rate("a", reward=1)
    assert service.learn().n_learned == 1
    service.rate("a", reward=0)
    assert service.learn().n_learned == 0
    service.rate("a", correction=3)
    assert service.learn().n_learned == 1
    assert learned(on_both.url) == [("a", "", "0.0", "null"), ("a", "", "null", "3")]
    assert (service.report().n_late, service.export()[1][0].loss) == (2, 1)


def test_a_correction_is_not_taken_for_contented_silence(on_sqlite):
    service = on_sqlite(first_model(), silence=1, holdout=0)
    service.rate(0, correction=(service.decide(0, ROW).output + 1) % 4)
    service.decide(1, ROW)
    assert [record.loss for record in service.export()[1]] == [1, 0]
    assert service.report().live.reward == 0.5


def test_silence_on_a_page_is_no_click_at_any_position(on_sqlite):
    service = on_sqlite(BanditSlateRanker(slate_size=2), silence=0)
    service.decide_many(["a", "b"], toys.graded_lists(2)[0])
    service.rate("a", reward=[1, None])
    assert service.learn().n_learned == 2
    assert [row[2] for row in learned(on_sqlite.url)] == ["[0.0, null]", "[1.0, 1.0]"]


@pytest.mark.parametrize(
    ("rating", "message"),
    [
        ({}, "needs a reward"),
        ({"reward": 6}, "outside reward_range"),
        ({"reward": "5"}, "expected a number"),
        ({"reward": float("nan")}, "no number"),
        ({"loss": 2}, r"\[0, 1\]"),
        ({"loss": 0, "reward": 1}, "not both"),
        ({"reward": [1, 2]}, "2 parts, the output 3"),
        ({"reward": 1, "correction": ["O", "O"]}, "2 parts"),
        ({"correction": ["O", "O", "X"]}, "unknown label 'X'"),
        ({"correction": "O"}, "must be a list"),
        ({"reward": 1, "rater": 0.5}, "rater must be"),
    ],
)
def test_a_bad_rating_is_refused_and_replaces_nothing(on_sqlite, rating, message):
    service = on_sqlite(BanditCRF(classes=toys.TAGS), reward_range=(1, 5))
    service.decide("a", toys.sentences(1)[0][0])
    service.rate("a", reward=[5, None, 1])
    with pytest.raises((TypeError, ValueError), match=message):
        service.rate("a", **rating)
    service.learn()
    assert learned(on_sqlite.url) == [("a", "", "[0.0, null, 1.0]", "null")]


def test_a_bad_rating_that_overtook_its_decision_harms_no_other(on_both):
    service = on_both(first_model())
    service.rate(20, reward=[1, 0], rater="odd")
    play(service, range(50))
    progress = service.learn()
    assert (progress.n_learned, progress.n_refused) == (50, 1)
    X, log = service.export()
    is_good = np.array([record.rater is None for record in log])
    assert_has_learned(service, X[is_good], log[is_good])
    assert "list of losses" in service.report().refusal


def test_a_prior_that_fails_for_a_while_costs_no_rating(on_sqlite):
    faults = []

    def prior(X):
        if faults:
            raise ValueError(faults[0])
        return X[:, :4]

    service = on_sqlite(first_model(prior=prior))
    play(service, range(10))
    faults.append("the encoder is down")
    with pytest.raises(ValueError, match="is down"):
        service.learn()
    faults.clear()
    assert service.learn().n_learned == 10


@pytest.mark.parametrize("n_good_writes", range(4))
def test_a_learner_may_fail_at_any_write(on_sqlite, monkeypatch, n_good_writes):
    monkeypatch.setattr(learner, "BATCH_SIZE", 20)
    service, write, budget = on_sqlite(first_model()), State.write, iter(range(n_good_writes))
    play(service, range(60))

    def failing(state, connection):
        write(state, connection)
        if next(budget, None) is None:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(State, "write", failing)
        service.learn()
    assert service.learn().n_learned == 60 - 20 * n_good_writes
    assert_has_learned(service, *service.export())


def test_workers_explore_as_the_learner_would(on_sqlite):
    service = on_sqlite(first_model())
    play(service, range(150))
    service.learn()
    plain, X = first_model().partial_fit(*service.export()), rows(range(200, 400))[0]
    for _ in range(2):
        assert_array_equal(
            service.load().sample(X, random_state=0), plain.sample(X, random_state=0)
        )
        service.add_classes([4])
        plain.add_classes([4])
    assert service.load().memory_size == plain.memory_size


@pytest.mark.parametrize("growth", [0, 2], ids=["no checkpoint", "checkpoints"])
def test_learners_may_take_turns(on_both, monkeypatch, growth):
    ticks = (k**growth for k in itertools.count())
    monkeypatch.setattr(learner, "time", SimpleNamespace(perf_counter=ticks.__next__))
    services = [on_both(first_model(), holdout=0), on_both()]
    for turn in range(14):
        play(services[0], range(turn * 5, turn * 5 + 5) if turn else range(100, 200))
        (on_both() if turn == 9 else services[turn // 2 % 2]).learn()
    assert_has_learned(services[0], *services[0].export())
    assert list(services[0].versions) == [0, 4, *range(5, 15)]
    names = {name for (name,) in query(on_both.url, sa.select(schema.files.c.name))}
    assert ("checkpoint.private" in names) == bool(growth)


def test_of_several_callers_one_learns_and_serving_goes_on(on_both):
    inside, go_on = threading.Event(), threading.Event()

    def prior(X):
        if threading.current_thread().name == "slow":
            inside.set()
            go_on.wait(60)
        return X[:, :4]

    service = on_both(first_model(prior=prior))
    thread = threading.Thread(target=service.learn, name="slow")
    play(service, range(10))
    thread.start()
    assert inside.wait(60)
    assert service.learn().outcome == on_both(prior=prior).learn().outcome == "busy"
    play(service, range(10, 15))
    go_on.set()
    thread.join()
    assert service.learn().n_learned == 5


def test_a_learner_that_has_lost_the_lock_cannot_write(on_sqlite):
    service = on_sqlite(first_model())
    play(service, range(10))
    with service._reading() as (_, outdated):
        pass
    service.learn()
    play(service, range(10, 20))
    with pytest.raises(StorageError, match="another learner"):
        service._learner.learn(outdated)
    assert service.learn().n_learned == 10
    assert_has_learned(service, *service.export())


def test_classes_come_and_go_in_every_worker_and_every_version(on_both):
    worker, admin = on_both(first_model(), holdout=0.2), on_both()
    play(worker, range(100), user="u")
    admin.learn()
    admin.add_classes([4])
    assert worker.decide("new", ROW, allowed=[4]).output == 4
    before = play(worker, range(100, 200))
    worker.rate("narrow", reward=1)
    narrow = worker.decide("narrow", ROW, allowed=[0, 1, 2, 3])
    admin.remove_classes([gone := (narrow.output + 1) % 4])
    assert gone not in {decision.output for decision in play(worker, range(200, 300))}
    assert admin.learn().n_refused == sum(decision.output == gone for decision in before) > 0
    assert {tuple(admin.load(v).classes_) for v in range(3)} == {tuple({0, 1, 2, 3, 4} - {gone})}
    with pytest.raises(ValueError, match="unknown label"):
        worker.rate(1, correction=gone)

    # Replayed from the first model, the changes fall between the same ratings.
    weights = admin.load().coef_
    with worker._locked() as state:
        state.checkpoint = None
        assert_array_equal(worker._learner._restore(state, state.lineage).estimator.coef_, weights)


def test_rollback_goes_back_and_forth_and_learning_goes_on_from_there(on_both):
    service = on_both(first_model(), holdout=0)
    for start in (0, 50, 100):
        play(service, range(start, start + 50))
        service.learn()
    for version, start, kept in ((1, 150, np.r_[:50, 150:200]), (3, 200, np.r_[:150, 200:250])):
        service.rollback(version)
        assert {d.version for d in play(service, range(start, start + 50))} == {version}
        service.learn()
        assert_has_learned(service, *(part[kept] for part in service.export()))
    assert service.report().n_set_aside == 50
    with pytest.raises(ValueError, match=r"not kept. These are: \[0, 1, 2, 3, 4, 5\]"):
        service.rollback(9)


def test_it_falls_back_to_the_last_sound_model_and_then_to_the_first(on_sqlite):
    service = on_sqlite(first_model(), holdout=0.3)

    def turn(start, favours_live):
        play(service, range(start, start + 100), lambda d, _: d.holdout != favours_live)
        progress = service.learn()
        return progress.outcome, progress.version

    assert [turn(start, True) for start in (0, 100, 200)][-1] == ("published", 3)
    assert turn(300, False) == ("fell back", 1)
    assert turn(400, False) == ("fell back", 0)
    assert service.report().n_set_aside == 500
    assert "Fell back from version 3 to 1" in service.report().history[0][1]


@pytest.mark.parametrize("loss", [0.02, 0.5, 0.98])
def test_without_a_true_change_few_runs_ever_fall_back(loss):
    assert np.isfinite(first_alarms(loss, loss, 0.05, 100, 5000, 50)).mean() <= 0.05


def test_a_true_harm_is_found():
    assert np.isfinite(first_alarms(0.5, 0.2, 0.05, 20, 5000, 50)).all()


def test_the_guard_holds_back_what_raters_teach_wrongly(on_both):
    start, (X, y) = StructuredLikelihood().fit(*rows(range(40))), rows(range(5000, 5200))
    # A rule that believes any rating, where the default might wait for more.
    rule = {
        "objective": "expected_loss",
        "optimizer": "sgd",
        "temperature": 3,
        "learning_rate": 1.0,
    }
    model = BanditClassifier(init=start, **rule, random_state=0)
    service = on_both(model, guard=(X, y), holdout=0)
    for first in range(0, 200, 100):
        play(service, range(first, first + 100), lambda d, answer: d.output == (answer + 1) % 4)
        progress = on_both().learn()
        assert service.load().score(X, y) > start.score(X, y) - 0.1
    assert progress.outcome == "held back"
    assert service.report().n_held_back == 200 - service.report().n_learned > 0
    service.configure(guard=None)
    assert service.learn().outcome == "published"
    assert service.load().score(X, y) < start.score(X, y) - 0.2


def test_the_guard_lets_honest_learning_through(on_sqlite):
    service = on_sqlite(first_model(), guard=(guard := rows(range(5000, 5200))))
    for first in range(0, 400, 100):
        play(service, range(first, first + 100))
        service.learn()
    assert service.load().score(*guard) > 0.7


def stored_bytes(url):
    """All that the tables' files hold, in use or not."""
    if url.startswith("sqlite"):
        path = Path(sa.make_url(url).database)
        return b"".join(
            file.read_bytes() for file in path.parent.iterdir() if "shm" not in file.name
        )
    query(url, "CHECKPOINT")
    files = """
        SELECT pg_read_binary_file(pg_relation_filepath(oid)) FROM pg_class
        WHERE relnamespace = current_schema()::regnamespace OR oid = 'pg_statistic'::regclass
    """
    return b"".join(content for (content,) in query(url, files))


def test_forget_leaves_nothing_of_a_user_and_the_model_of_the_others(on_both):
    service, worker = on_both(first_model(), holdout=0), on_both()
    for start, user in ((0, "other"), (50, "secret-user"), (100, "other")):
        play(worker, range(start, start + 50), user=user, rater=user)
        service.learn()
    worker.rate(3, reward=1, rater="secret-user")
    worker.rate(53, reward=1, rater="other")
    worker.learn()
    query(on_both.url, "ANALYZE skbandit_decisions")
    traces = [b"secret-user", codec.encode(request(60)[0]).encode()]
    assert all(trace in stored_bytes(on_both.url) for trace in traces)

    assert service.forget(user="secret-user") == 50 + 52
    assert not any(trace in stored_bytes(on_both.url) for trace in traces)
    assert list(service.versions) == [0, 5]
    assert service.report().n_requests == 100
    assert_has_learned(service, *service.export())
    # This learner still has the old model in its memory.
    assert {decision.version for decision in play(worker, range(150, 160))} == {5}
    worker.learn()
    assert_has_learned(service, *service.export())
    assert service.forget(user=["nobody"]) == 0


@pytest.mark.parametrize("step", [(learner.Learner, "relearn"), (SQLite, "erase_deleted")])
def test_the_next_learner_finishes_forgetting(on_sqlite, monkeypatch, step):
    service = on_sqlite(first_model())
    play(service, range(50), user="other")
    play(service, range(50, 100), user="secret-user")
    service.learn()
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(*step, lambda *_, **__: 1 / 0)
        service.forget(user="secret-user")
    on_sqlite().learn()
    assert b"secret-user" not in stored_bytes(on_sqlite.url)
    assert_has_learned(service, *service.export())


def test_old_pages_are_erased_only_once_no_query_needs_them(on_both, monkeypatch):
    service = on_both(first_model())
    play(service, range(20), user="secret-user")
    with on_both()._reading(), monkeypatch.context() as patch:
        patch.setattr(database, "_BUSY_TIMEOUT", 0.1)
        with pytest.raises(StorageError, match="long transaction"):
            service.forget(user="secret-user")
    assert b"secret-user" in stored_bytes(on_both.url)
    service.forget(user="secret-user")
    assert b"secret-user" not in stored_bytes(on_both.url)


def test_retention_forgets_old_requests_and_stray_ratings(on_both, clock):
    service = on_both(first_model(), retention=1000)
    play(service, range(50), user="old-user")
    service.rate("stray", reward=1, rater="old-user")
    clock.time += 600
    play(service, range(50, 100))
    assert service.learn().n_learned == 100
    clock.time += 401
    service.learn()
    assert b"old-user" not in stored_bytes(on_both.url)
    assert service.report().n_requests == service.report().n_ratings == 50
    assert_has_learned(service, *service.export())
