"""The paper's two translation rows and its Figure 1, for a system built from public text."""

import argparse
import pickle
import time
from itertools import product
from pathlib import Path
from typing import Any

from benchmarks.translation.corpus import CACHE
from benchmarks.translation.learners import SETTINGS, TITLES, adapt
from benchmarks.translation.report import Run, bleu, draw_curves, print_table
from benchmarks.translation.systems import Setting, dev_curve, lattice_setting, nbest_setting
from benchmarks.trials import SEEDS

ROWS = {"nbest": nbest_setting, "lattices": lattice_setting}


def run(setting: Setting, learner: str, parameters: dict[str, Any], seed: int) -> Run:
    start = time.process_time()
    model = adapt(setting, learner, parameters, seed)
    curve = dev_curve(model) if hasattr(model, "history_") else None
    return assess(model, setting, curve, time.process_time() - start)


def assess(model: Any, setting: Setting, curve: Any = None, seconds: float = 0) -> Run:
    X_dev, y_dev = setting.data.dev
    dev_bleu = bleu(y_dev, model.predict(X_dev))
    return Run(list(model.predict(setting.data.test[0])), dev_bleu, curve, seconds)


def tune(setting: Setting, learner: str, chosen: dict[str, Any]) -> None:
    """Print the best dev BLEU of the chosen step and of its neighbours."""
    for name, factor in product(chosen.keys() & {"learning_rate", "C"}, (0.3, 1, 3)):
        step = factor * chosen[name]
        model = adapt(setting, learner, chosen | {name: step}, SEEDS[0])
        print(f"{learner}, {name}={step:.1g}: {100 * (1 - dev_curve(model)[1].min()):.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.translation", description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument(
        "--learners",
        nargs="*",
        choices=TITLES,
        default=[],
        help="run these again, or tune only these; a finished learner is otherwise kept",
    )
    parser.add_argument("--tune", action="store_true", help="only compare settings on the dev set")
    parser.add_argument("--figure", type=Path, default=CACHE / "translation.png")
    arguments = parser.parse_args()

    for row in arguments.rows:
        setting = ROWS[row]()
        if arguments.tune:
            for learner in arguments.learners or TITLES:
                tune(setting, learner, SETTINGS[row].get(learner, {}))
            continue
        results = {}
        for learner, parameters in SETTINGS[row].items():
            path = CACHE / f"runs-{row}-{learner}.pickle"
            used, runs = pickle.loads(path.read_bytes()) if path.exists() else (None, [])
            if learner in arguments.learners or used != parameters:
                runs = []
            for seed in SEEDS[len(runs) :]:
                runs.append(run(setting, learner, parameters, seed))
                path.write_bytes(pickle.dumps((parameters, runs)))
            results[learner] = runs
        unadapted = setting.bandit(init=setting.out_of_domain, max_rounds=0).fit(*setting.data.dev)
        print_table(row, setting.data.test[1], assess(unadapted, setting), results)
        if row == "lattices":
            draw_curves(results, arguments.figure)


if __name__ == "__main__":
    main()
