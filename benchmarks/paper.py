"""Rerun Tables 2 and 3 of Sokolov, Kreutzer, Lo and Riezler (2016) under the paper's protocol.

Each finished run is kept in benchmarks/.cache/paper, so the command can be stopped and started
again. Every cell gets its first seed before any gets its second.
"""

import argparse
import hashlib
import json
import sys
import time
from functools import cache
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np

import skbandit
from benchmarks.data import Splits
from benchmarks.paper_protocol import TASKS, Cell, cells
from benchmarks.paper_report import LEARNERS, Run, draw_curves, print_tables

CACHE = Path(__file__).parent / ".cache" / "paper"


def path_of(cell: Cell, seed: int) -> Path:
    """Where a run is kept. Other settings have another place, so nothing stale is read."""
    digest = hashlib.sha256(json.dumps(cell.settings, sort_keys=True).encode()).hexdigest()
    return CACHE / f"{cell.task}-{cell.learner}-{digest[:8]}-{seed}.json"


@cache
def load(task: str) -> Splits:
    return TASKS[task].load()


def train(cell: Cell, settings: dict[str, Any], seed: int) -> Run:
    splits, measure = load(cell.task), TASKS[cell.task].measure
    parameters = dict(settings)
    if parameters.pop("centre", False):
        mean = np.concatenate(splits.train[0]).mean(axis=0)
        splits = splits.map(lambda X, y: ([tokens - mean for tokens in X], y))
    model = getattr(skbandit, cell.estimator)(**parameters, random_state=seed)
    start = time.process_time()
    run: Run = {"settings": settings}
    if settings.get("early_stopping"):
        model.fit(*splits.train, X_dev=splits.dev[0], y_dev=splits.dev[1])
        history = model.history_
        is_measured = np.isfinite(history["validation_loss"])
        run["rounds"] = history["rounds"][is_measured].tolist()
        run["curve"] = history["validation_loss"][is_measured].tolist()
    else:
        model.fit(*splits.train)
    for name, (X, y) in {"dev": splits.dev, "test": splits.test}.items():
        run[name] = skbandit.corpus_loss(measure, y, model.predict(X))
    return run | {"seconds": time.process_time() - start}


def run_once(cell: Cell, seed: int) -> None:
    path = path_of(cell, seed)
    if path.exists():
        return
    print(f"{cell.task}, {cell.learner}, seed {seed}", file=sys.stderr, flush=True)
    runs = [train(cell, settings, seed) for settings in cell.settings]
    CACHE.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_suffix(".part")
    unfinished.write_text(json.dumps(min(runs, key=lambda run: run["dev"])))
    unfinished.replace(path)


def finished_runs(cell: Cell) -> list[Run]:
    paths = takewhile(Path.exists, (path_of(cell, seed) for seed in count()))
    return [json.loads(path.read_text()) for path in paths]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--tasks",
        nargs="+",
        choices=TASKS,
        default=[task for task in TASKS if task != "rcv1"],
        help="default: all but rcv1, which is a large download",
    )
    parser.add_argument("--learners", nargs="+", choices=LEARNERS, default=list(LEARNERS))
    parser.add_argument("--seeds", type=int, default=3, help="0 only reports what has been run")
    parser.add_argument("--max-rounds", type=int, metavar="N", help="lower every cap to this")
    parser.add_argument("--figure", metavar="FILE", help="draw the learning curves on the dev sets")
    args = parser.parse_args()

    all_cells = [cell for task in args.tasks for cell in cells(task)]
    if args.max_rounds:
        all_cells = [cell.capped(args.max_rounds) for cell in all_cells]
    for seed in range(args.seeds):
        for cell in all_cells:
            if cell.learner in args.learners and (cell.is_random or seed == 0):
                run_once(cell, seed)
    results = {(cell.task, cell.learner): finished_runs(cell) for cell in all_cells}
    print_tables(args.tasks, results)
    if args.figure:
        draw_curves(args.tasks, results, args.figure)


if __name__ == "__main__":
    main()
