"""What each mechanism of the default rule earns."""

from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.few_ratings import harm, people, tables, taggers
from benchmarks.trials import OCR, heading, row
from skbandit.learning.rules.default import tuning
from skbandit.tasks import chain


def _tuned(**constants: Any) -> Any:
    return patch.object(tuning, "TUNING", tuning.Tuning(**constants))


WITHOUT = {
    "nothing": _tuned(),
    "replays": _tuned(replays=0),
    "rebuilding": _tuned(rebuilds=False),
    "most of the average": _tuned(average_power=30),
    "shortening the average": _tuned(shortens_average=False),
    "favouring long chunks": _tuned(continuation=0),
    "allowing for the types of chunk": patch.object(chain, "type_entropies", return_value=[]),
    "optimism": _tuned(optimism=0),
    "sharpness": _tuned(sharpness=1),
    "calibrating the policy": _tuned(calibrates=False),
    "a label's own score": _tuned(own_score=False),
    "learning the prior": _tuned(start_rate=0),
    "the test of trust": _tuned(evidence=0),
}


def _tagger(name: str, seeds: range, n_labelled: int) -> float:
    kind = "stars" if n_labelled else "exact"
    return taggers.progress(name, seeds, n_labelled, kind, ["dev"], loss_model="chunk_f1")[-1, 0]


def _long_run(seed: int) -> float:
    model = OCR.make(feedback_fn="hamming", max_rounds=100_000, random_state=seed)
    return OCR.figure(model.fit(*OCR.splits.train), OCR.splits.dev)


def ablation(seeds: range, on_test: bool) -> None:
    """Always on dev sets, since it is part of the design."""
    columns = "tables", "RBF", "Spanish from 100", "Spanish from 0", "Snips from 0", "mqm_ted"
    heading("After 3,000 ratings", "without", *columns, "useless ratings", "OCR after 100,000")
    for name, change in WITHOUT.items():
        with change:
            ratios = (tables.over_linucb(tables.ours, seeds, rbf)[-1] for rbf in (False, True))
            curve, chance, ridge = people.rerank(*people.translations(), range(3 * len(seeds)))
            row(
                name,
                *(f"{error:.2f}, {shown:.2f}" for error, shown in ratios),
                f"{_tagger('Spanish', seeds, taggers.N_LABELLED):.0%}",
                f"{_tagger('Spanish', seeds, 0):.2f}",
                f"{_tagger('Snips', range(2 * len(seeds)), 0):.2f}",
                f"{(chance - curve[-1, 0]) / (chance - ridge):.0%}",
                f"{np.min(harm.classifier(0, is_online=False)):.3f}",
                f"{np.mean(list(map(_long_run, seeds))):.3f}",
            )
