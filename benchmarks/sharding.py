"""Sharded against unsharded noun-phrase chunking, and two workers against one.

python -m benchmarks.sharding            # F1, the mean over seeds
python -m benchmarks.sharding --speed    # on an idle machine with two cores or more
"""

import argparse
import time
from typing import Any

import numpy as np
from joblib import parallel_config

from benchmarks.data import Splits, noun_phrases
from benchmarks.trials import SEEDS
from skbandit import BanditCRF, ShardedTrainer, corpus_loss

ROUNDS = 50_000
#: Shards, and features selected.
SHARDINGS = [(2, None), (4, None), (8, None), (4, 10_000)]
SPEED_ROUNDS = 400_000
SPEED_EPOCHS = 4
SPEED_REPEATS = 3


def chunker(rounds: int, seed: int) -> BanditCRF:
    return BanditCRF(feedback_fn="chunk_f1", max_rounds=rounds, random_state=seed)


def f1(model: Any, data: Splits) -> float:
    X, y = data.test
    return 1 - corpus_loss("chunk_f1", y, model.fit(*data.train).predict(X))


def compare_quality(data: Splits) -> None:
    print("| shards | features kept | rounds | F1 | to unsharded |\n|---|---|---|---|---|")
    unsharded = np.mean([f1(chunker(ROUNDS, seed), data) for seed in SEEDS])
    print(f"| none | all | {ROUNDS:,} | {unsharded:.4f} | |", flush=True)
    for n_shards, n_selected in SHARDINGS:
        trainers = (ShardedTrainer(chunker(2 * ROUNDS, s), n_shards, n_selected) for s in SEEDS)
        mean = np.mean([f1(trainer, data) for trainer in trainers])
        kept = "all" if n_selected is None else f"{n_selected:,}"
        row = f"| {n_shards} | {kept} | {2 * ROUNDS:,} | {mean:.4f} | {mean - unsharded:+.4f} |"
        print(row, flush=True)


def compare_speed(data: Splits) -> None:
    print("By default, on threads: ", end="")
    time_two_workers(data)
    print("On processes: ", end="")
    with parallel_config(backend="loky"):
        time_two_workers(data)


def time_two_workers(data: Splits) -> None:
    """The whole of ``fit`` counts, with encoding; starting the worker processes does not."""
    X, y = data.train
    ShardedTrainer(chunker(100, 0), n_jobs=2).fit(X[:50], y[:50])
    seconds, weights = [], []
    for n_jobs in (1, 2) * SPEED_REPEATS:
        trainer = ShardedTrainer(chunker(SPEED_ROUNDS, 0), 2, n_jobs=n_jobs, n_epochs=SPEED_EPOCHS)
        start = time.perf_counter()
        weights.append(trainer.fit(X, y).coef_)
        seconds.append(time.perf_counter() - start)
    one, two = np.array(seconds[::2]), np.array(seconds[1::2])
    ratios, is_same = one / two, all(np.array_equal(each, weights[0]) for each in weights)
    print(
        f"{SPEED_ROUNDS:,} rounds in {SPEED_EPOCHS} epochs on 2 shards: one worker "
        f"{np.median(one):.1f} s, two {np.median(two):.1f} s, {np.median(ratios):.2f} "
        f"({ratios.min():.2f}-{ratios.max():.2f}) times as fast; "
        f"the weights are {'the same' if is_same else 'DIFFERENT'}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Benchmark ShardedTrainer on noun phrases.")
    parser.add_argument("--speed", action="store_true", help="time two workers against one")
    (compare_speed if parser.parse_args().speed else compare_quality)(noun_phrases())


if __name__ == "__main__":
    main()
