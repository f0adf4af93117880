"""What each mechanism of the default rule earns."""

from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.few_ratings import harm, people, tables, taggers
from benchmarks.trials import OCR, heading, row
from skbandit.learning.rules.default import tuning

WITHOUT: dict[str, dict[str, Any]] = {
    "nothing": {},
    "replays": {"replays": 0},
    "rebuilding": {"rebuilds": False},
    "most of the average": {"average_power": 30},
    "favouring long chunks": {"continuation": 0},
    "optimism": {"optimism": 0},
    "sharpness": {"sharpness": 1},
    "calibrating the policy": {"calibrates": False},
    "a label's own score": {"own_score": False},
    "learning the prior": {"start_rate": 0},
    "the test of trust": {"evidence": 0},
}


def _long_run(seed: int) -> float:
    model = OCR.make(feedback_fn="hamming", max_rounds=100_000, random_state=seed)
    return OCR.figure(model.fit(*OCR.splits.train), OCR.splits.dev)


def ablation(seeds: range, on_test: bool) -> None:
    """Always on dev sets, since it is part of the design."""
    columns = "tables", "RBF", "Spanish from 100", "Spanish from 0", "mqm_ted", "useless ratings"
    heading("After 3,000 ratings", "without", *columns, "OCR after 100,000")
    for name, change in WITHOUT.items():
        with patch.object(tuning, "TUNING", tuning.Tuning(**change)):
            ratios = (tables.over_linucb(tables.ours, seeds, rbf)[-1] for rbf in (False, True))
            warm, cold = (
                taggers.progress("Spanish", seeds, n, kind, ["dev"], loss_model="chunk_f1")[-1, 0]
                for n, kind in ((taggers.N_LABELLED, "stars"), (0, "exact"))
            )
            curve, chance, ridge = people.rerank(*people.translations(), range(3 * len(seeds)))
            row(
                name,
                *(f"{error:.2f}, {shown:.2f}" for error, shown in ratios),
                f"{warm:.0%}",
                f"{cold:.2f}",
                f"{(chance - curve[-1, 0]) / (chance - ridge):.0%}",
                f"{np.min(harm.classifier(0, is_online=False)):.3f}",
                f"{np.mean(list(map(_long_run, seeds))):.3f}",
            )
