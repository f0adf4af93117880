"""The experiment's table and learning curves."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.translation.learners import TITLES
from skbandit.evaluation.learning_curve import LearningCurveDisplay
from skbandit.evaluation.significance import randomization_test
from skbandit.feedback.measures import corpus_loss


class Run(NamedTuple):
    translations: list[Any]  # of the test set
    dev_bleu: float
    curve: tuple[np.ndarray, np.ndarray] | None  # rounds, and 1 − BLEU on the dev set
    seconds: float


def bleu(references: list[Any], translations: list[Any]) -> float:
    return 100 * (1 - corpus_loss("bleu", references, translations))


def print_table(
    row: str, references: list[Any], baseline: Run, results: dict[str, list[Run]]
) -> None:
    start = bleu(references, baseline.translations)
    scores = {
        learner: np.array([bleu(references, run.translations) for run in runs])
        for learner, runs in results.items()
    }
    possible = scores["full"].mean() - start
    print(f"\n| {row} | dev BLEU | test BLEU | gain | of full | largest p | rounds | seconds |")
    print("|---" * 8 + "|")
    print(f"| out-of-domain | {baseline.dev_bleu:.2f} | {start:.2f} | | | | | |")
    for learner, runs in results.items():
        gain = scores[learner].mean() - start
        tests = [
            randomization_test(
                references, run.translations, baseline.translations, measure="bleu", random_state=0
            )
            for run in runs
        ]
        rounds = [run.curve[0][run.curve[1].argmin()] for run in runs if run.curve]
        cells = [
            TITLES[learner],
            f"{np.mean([run.dev_bleu for run in runs]):.2f}",
            f"{scores[learner].mean():.2f}"
            + (f" ± {scores[learner].std(ddof=1):.2f}" if runs[1:] else ""),
            f"{gain:+.2f}",
            f"{gain / possible:.0%}",
            f"{max(test.pvalue for test in tests):.4f}",
            f"{np.mean(rounds) / 1000:.0f}k" if rounds else "",
            f"{np.mean([run.seconds for run in runs]):.0f}",
        ]
        print(f"| {' | '.join(cells)} |", flush=True)


def draw_curves(results: dict[str, list[Run]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.5, 4.5), layout="constrained")
    ax = figure.subplots()
    for learner, runs in results.items():
        rounds, losses = zip(*(run.curve for run in runs), strict=True)
        scores = [100 * (1 - loss) for loss in losses]
        display = LearningCurveDisplay(rounds=rounds, losses=scores, loss_name="Dev BLEU")
        display.plot(ax, name=TITLES[learner])
    figure.savefig(path, dpi=100)
    print(f"\nDrew the learning curves in {path}")
