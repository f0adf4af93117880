"""Taggers that start from a few labelled sentences, or from none."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import groupby
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing as take

from benchmarks.data import Splits, conll2000, data_path
from benchmarks.few_ratings.serving import COUNTS, honest, stages
from benchmarks.trials import heading, row
from skbandit import BanditCRF, StructuredLikelihood, corpus_loss
from skbandit.io._text import Lines

N_LABELLED = 100
RATED = ("Spanish", "Snips", "noun phrases")


def _features(words: list[str], tags: list[str] | None = None) -> list[dict[str, Any]]:
    """The word, its shape and its neighbours; and parts of speech, if there are any."""
    tokens, words, tags = [], ["<s>", *words, "</s>"], tags and ["<s>", *tags, "</s>"]
    for t, word in enumerate(words[1:-1], start=1):
        token = {"bias": 1.0, "w": word.lower(), "s3": word[-3:], "s2": word[-2:], "p3": word[:3]}
        token |= {"upper": word.isupper(), "title": word.istitle(), "digit": word.isdigit()}
        for step in (-1, 1):
            token[f"w{step:+}"] = words[t + step].lower()
            token[f"title{step:+}"] = words[t + step].istitle()
            if tags:
                token |= {f"t{step:+}": tags[t + step], f"tt{step:+}": tags[t] + tags[t + step]}
        tokens.append(token | {"t": tags[t]} if tags else token)
    return tokens


def _iob2(tags: Iterable[str]) -> list[str]:
    mended, before = [], "O"
    for tag in tags:
        continues = tag[0] in "IME" and before[1:] == tag[1:] and before[0] not in "ES"
        mended.append(tag if tag == "O" else "BI"[continues] + tag[1:])
        before = tag
    return mended


def _columns(name: str, word: int = 0, tag: int = -1) -> tuple[Any, Any]:
    with Lines(data_path(name)) as lines:
        rows = [line.split() for line in lines if not line.startswith("# ") or word == 0]
    sentences = [list(group) for is_filled, group in groupby(rows, bool) if is_filled]
    X = [_features([cells[word] for cells in sentence]) for sentence in sentences]
    return X, [_iob2(cells[tag] for cells in sentence) for sentence in sentences]


def _snips(part: str) -> tuple[Any, Any]:
    with Lines(data_path(f"snips/{part}.seq.in.gz")) as words:
        X = [_features(line.split()) for line in words]
    with Lines(data_path(f"snips/{part}.seq.out.gz")) as tags:
        return X, [_iob2(line.split()) for line in tags]


def _noun_phrases(sentences: Any, chunks: Any) -> tuple[Any, Any]:
    X = [_features(*map(list, zip(*sentence, strict=True))) for sentence in sentences]
    return X, [[tag if tag.endswith("-NP") else "O" for tag in tags] for tags in chunks]


def _universal_ner() -> Splits:
    X, y = _columns("uner_en_pud/en_pud-ud-test.iob2.gz", word=1, tag=2)
    return Splits((X[:800], y[:800]), (X[800:], y[800:]), (X[800:], y[800:]))


CORPORA: dict[str, Callable[[], Splits]] = {
    "Spanish": lambda: Splits(
        *(_columns(f"conll2002_es/esp.{part}.gz") for part in ("train", "testa", "testb"))
    ),
    "Snips": lambda: Splits(*map(_snips, ("train", "valid", "test"))),
    "noun phrases": lambda: conll2000().map(_noun_phrases),
    "résumés": lambda: Splits(
        *(_columns(f"resume_ner/{part}.char.bmes.gz") for part in ("train", "dev", "test"))
    ),
    "Universal NER": _universal_ner,
}


@cache
def _load(name: str) -> Splits:
    return CORPORA[name]()


@dataclass(frozen=True)
class Shuffle:
    """A corpus in one order: its first sentences have labels, and the next get ratings."""

    name: str
    seed: int

    @cached_property
    def data(self) -> tuple[Any, Any]:
        X, y = _load(self.name).train
        order = np.random.default_rng(self.seed).permutation(len(y))
        return take(X, order), take(y, order)

    @cached_property
    def layout(self) -> dict[str, Any]:
        return {"classes": sorted(set().union(*self.data[1])), "constraints": "bio"}

    def tagger(self, n_labelled: int, **parameters: Any) -> BanditCRF:
        init = supervised(self, n_labelled) if n_labelled else None
        return BanditCRF(init=init, random_state=self.seed, **self.layout, **parameters)

    def f1(self, model: Any, part: str = "dev") -> float:
        X, y = getattr(_load(self.name), part)
        return 1 - corpus_loss("chunk_f1", y, model.predict(X))


@cache
def supervised(shuffle: Shuffle, n: int | None) -> StructuredLikelihood:
    X, y = shuffle.data
    return StructuredLikelihood(structure="chain", tol=3e-3, **shuffle.layout).fit(X[:n], y[:n])


def progress(
    name: str, seeds: range, n_labelled: int, kind: str, parts: list[str], **parameters: Any
) -> Any:
    """By count and part: F1 or, after labels, the share of the way to having all labelled."""
    curves, ends = [], []
    for shuffle in (Shuffle(name, seed) for seed in seeds):
        model, (X, y) = shuffle.tagger(n_labelled, **parameters), shuffle.data
        served = stages(model, X, np.arange(n_labelled, len(y)), honest(kind, y, shuffle.seed))
        curves.append([[shuffle.f1(model, part) for part in parts] for _ in served])
        if n_labelled:
            models = (supervised(shuffle, n_labelled + n) for n in (0, COUNTS[-1]))
            ends.append([[shuffle.f1(each, part) for part in parts] for each in models])
    start, end = np.mean(ends, axis=0) if ends else (0, 1)
    return (np.mean(curves, axis=0) - start) / (end - start)


def taggers(seeds: range, on_test: bool) -> None:
    parts = ["dev", "test"] if on_test else ["dev"]
    heading(", ".join(parts), "start", "ratings", "loss model", "corpus", *map(str, COUNTS))
    cases = [
        *((N_LABELLED, "stars", hint, name) for hint in ("chunk_f1", None) for name in RATED),
        *((N_LABELLED, "thumbs", "zero_one", name) for name in RATED[:2]),
        *((0, "exact", "chunk_f1", name) for name in RATED[:2]),
        (0, "stars", "chunk_f1", RATED[2]),
    ]
    for n_labelled, kind, hint, name in cases:
        drawn = seeds if n_labelled else range(4 * len(seeds))  # from nothing, seeds differ widely
        found = progress(name, drawn, n_labelled, kind, parts, loss_model=hint)
        style = "{:.0%}" if n_labelled else "{:.3f}"
        row(n_labelled, kind, hint, name, *(", ".join(map(style.format, at)) for at in found))


def _long_run(shuffle: Shuffle, loss: str, part: str) -> float:
    model = shuffle.tagger(0, feedback_fn=loss, max_rounds=100_000)
    return shuffle.f1(model.fit(*shuffle.data), part)


def long_runs(seeds: range, on_test: bool) -> None:
    part = "test" if on_test else "dev"
    heading("100,000 rounds: mean (worst seed)", "corpus", "with labels", "Hamming", "chunk F1")
    for name in (name for name in CORPORA if name != "noun phrases"):
        shuffles = [Shuffle(name, seed) for seed in seeds]
        best = shuffles[0].f1(supervised(shuffles[0], None), part)
        shares = (
            [_long_run(shuffle, loss, part) / best for shuffle in shuffles]
            for loss in ("hamming", "chunk_f1")
        )
        row(name, best, *(f"{np.mean(each):.0%} ({min(each):.0%})" for each in shares))
