"""The finished runs of ``benchmarks.paper``, beside the paper's figures."""

from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.paper_protocol import ALGORITHMS, TASKS
from skbandit.evaluation import LearningCurveDisplay

Run = dict[str, Any]
#: The runs of each task and learner, one for each seed.
Results = dict[tuple[str, str], list[Run]]

LEARNERS = {
    "full_information": "Full information",
    "banditron": "Banditron",
    "expected_loss": "Alg. 1, expected loss",
    "expected_loss_retuned": "Alg. 1, retuned",
    "pairwise": "Alg. 2, pairwise",
    "pairwise_retuned": "Alg. 2, retuned",
    "cross_entropy": "Alg. 3, cross-entropy",
    "cross_entropy_retuned": "Alg. 3, retuned",
    "default": "Default rule",
}
_MEASURES = {"zero_one": "error", "hamming": "letter error", "chunk_f1": "F1"}


def print_tables(tasks: list[str], results: Results) -> None:
    for name in tasks:
        task = TASKS[name]
        measure = _MEASURES[task.measure]
        report = (lambda loss: 1 - loss) if measure == "F1" else float
        print(f"\n{task.title}\n")
        print(f"| Learner | Test {measure} | Paper | Rounds | Paper | Alg. 2 needs | Seeds |")
        print("|---|---|---|---|---|---|---|")
        pairwise = results.get((name, "pairwise_retuned")) or results[name, "pairwise"]
        for learner, title in LEARNERS.items():
            if not (runs := results.get((name, learner))):
                continue
            published = learner.removesuffix("_retuned")
            has_curve = "curve" in runs[0]
            row = [
                title,
                _mean_and_spread([report(run["test"]) for run in runs]),
                _if_known(task.paper_loss.get(published), lambda x, f=report: f"{f(x):.3g}"),
                _rounds_to_best(runs) if has_curve else "",
                _if_known(task.paper_rounds.get(published), _short),
                _rounds_to_match(pairwise, runs) if published in ALGORITHMS and pairwise else "",
                str(len(runs)),
            ]
            print("|", " | ".join(row), "|")


def draw_curves(tasks: list[str], results: Results, path: str) -> None:
    from matplotlib.figure import Figure

    n_columns = min(2, len(tasks))
    n_rows = -(-len(tasks) // n_columns)
    figure = Figure(figsize=(5 * n_columns, 3.3 * n_rows + 0.6), layout="constrained")
    lines = {}
    for place, name in enumerate(tasks, start=1):
        ax = figure.add_subplot(n_rows, n_columns, place)
        for learner, title in LEARNERS.items():
            if runs := [run for run in results.get((name, learner), []) if "curve" in run]:
                kind = learner.removesuffix("_retuned")
                display = LearningCurveDisplay(
                    rounds=[run["rounds"][1:] for run in runs],
                    losses=[run["curve"][1:] for run in runs],
                ).plot(
                    ax,
                    color=f"C{[*ALGORITHMS, 'default'].index(kind)}",
                    linestyle="-" if kind == learner else "--",
                )
                lines[title] = display.line_
        ax.set(title=TASKS[name].title, xscale="log", ylabel="Dev loss", ylim=(0, None))
    titles = [title for title in LEARNERS.values() if title in lines]
    figure.legend([lines[title] for title in titles], titles, loc="outside lower center", ncols=4)
    figure.savefig(path, dpi=100)


def _if_known(value: float | None, show: Callable[[float], str]) -> str:
    return "" if value is None else show(value)


def _mean_and_spread(values: list[float]) -> str:
    spread = f" ± {np.std(values, ddof=1):.3f}" if len(values) > 1 else ""
    return f"{np.mean(values):.3f}{spread}"


def _short(rounds: float) -> str:
    return f"{rounds / 1e6:.1f}M" if rounds >= 1e6 else f"{rounds / 1e3:.0f}k"


def _rounds_to_best(runs: list[Run]) -> str:
    """Capped if a run met the limit on rounds before its patience ran out."""
    is_capped = any(run["rounds"][-1] == run["settings"]["max_rounds"] for run in runs)
    mean = np.mean([run["rounds"][np.argmin(run["curve"])] for run in runs])
    return _short(float(mean)) + ", capped" * is_capped


def _rounds_to_match(runs: list[Run], rivals: list[Run]) -> str:
    """When the runs first did as well as the rivals' worst seed ever did."""
    loss = max(min(rival["curve"]) for rival in rivals)
    reached = [np.flatnonzero(np.array(run["curve"]) <= loss) for run in runs]
    if not all(map(len, reached)):
        return "never"
    rounds = [run["rounds"][found[0]] for run, found in zip(runs, reached, strict=True)]
    return _short(float(np.mean(rounds)))
