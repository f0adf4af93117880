"""The tables and corpora that several sections share."""

import gzip
import json
from functools import cache
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import data
from benchmarks.data import Part, Splits, data_path
from benchmarks.scoreboard.trial import cached
from benchmarks.sources.corpora import iob2

TABLES = ("letter", "pendigits", "satimage", "segment", "shuttle", "magic", "adult")
N_LABELS = {"scene": 6, "yeast": 14}


def lines(name: str) -> list[str]:
    with gzip.open(data_path(name), "rt", encoding="utf-8", newline="\n") as stream:
        return list(stream)


def records(name: str) -> list[Any]:
    return list(map(json.loads, lines(name)))


def numbered(y: Any) -> Any:
    return np.unique(y, return_inverse=True)[1]


@cached
def table(name: str) -> Part:
    """Categories are one-hot, nothing is scaled, and the classes are 0, 1, ..."""
    frame = pd.read_csv(data_path(f"tabular/{name}.csv.gz"))
    y = numbered(frame.pop("target").to_numpy(str))
    return pd.get_dummies(frame).to_numpy(float), y


@cached
def topics(name: str) -> Part:
    """The training texts of ``r8`` or ``ag_news``, as sparse tf-idf."""
    X, y = getattr(data, name)().train
    return X, numbered(y)


@cached
def label_sets(name: str, part: str) -> Part:
    cells = np.loadtxt(lines(f"multilabel/{name}-{part}.arff.gz"), delimiter=",", comments=[*"@%"])
    return cells[:, : -N_LABELS[name]], cells[:, -N_LABELS[name] :].astype(int)


@cached
def banking77() -> tuple[Splits, Any]:
    """The embedded texts with numbered intents, and the embedding of each intent's name."""
    from benchmarks.embeddings import embed

    splits = data.banking77()
    names = np.unique(splits.train[1])
    vectors = embed([name.replace("_", " ") for name in names])
    return splits.map(lambda X, y: (X, np.searchsorted(names, y))), vectors


def word_features(sentence: list[tuple[str, ...]]) -> list[dict[str, Any]]:
    """The word, its shape and its neighbours; and parts of speech, if tokens have them."""
    padded, tokens = [("<s>", "<s>"), *sentence, ("</s>", "</s>")], []
    for t, (word, *tag) in enumerate(sentence, start=1):
        token = {"bias": 1.0, "w": word.lower(), "s3": word[-3:], "s2": word[-2:], "p3": word[:3]}
        token |= {"upper": word.isupper(), "title": word.istitle(), "digit": word.isdigit()}
        for side, other in (("-1", padded[t - 1]), ("+1", padded[t + 1])):
            token |= {"w" + side: other[0].lower(), "title" + side: other[0].istitle()}
            if tag:
                token |= {"t" + side: other[1], "tt" + side: tag[0] + other[1]}
        tokens.append(token | {"t": tag[0]} if tag else token)
    return tokens


def _columns(name: str, word: int = 0, tag: int = -1) -> Part:
    rows = [line.split() for line in lines(name) if not line.startswith("# ") or word == 0]
    sentences = [list(group) for is_filled, group in groupby(rows, bool) if is_filled]
    X = [[(cells[word],) for cells in sentence] for sentence in sentences]
    return X, [iob2(cells[tag] for cells in sentence) for sentence in sentences]


def _snips(part: str) -> Part:
    words, tags = (map(str.split, lines(f"snips/{part}.seq.{end}.gz")) for end in ("in", "out"))
    return [list(zip(each)) for each in words], list(map(iob2, tags))


def _crowd(part: str) -> Part:
    rows = records(f"ner_crowd/{part}.jsonl.gz")
    return [list(zip(row["words"])) for row in rows], [iob2(row["gold"]) for row in rows]


def _noun_phrases(X: Any, y: Any) -> Part:
    return X, [[tag if tag.endswith("-NP") else "O" for tag in tags] for tags in y]


def _universal_ner() -> Splits:
    X, y = _columns("uner_en_pud/en_pud-ud-test.iob2.gz", word=1, tag=2)
    return Splits((X[:800], y[:800]), (X[800:], y[800:]), (X[800:], y[800:]))


_CORPORA = {
    "Spanish": lambda: Splits(
        *(_columns(f"conll2002_es/esp.{part}.gz") for part in ("train", "testa", "testb"))
    ),
    "Snips": lambda: Splits(*map(_snips, ("train", "valid", "test"))),
    "noun phrases": lambda: data.conll2000().map(_noun_phrases),
    "résumés": lambda: Splits(
        *(_columns(f"resume_ner/{part}.char.bmes.gz") for part in ("train", "dev", "test"))
    ),
    "Universal NER": _universal_ner,
    "ner_crowd": lambda: Splits(*map(_crowd, ("train", "dev", "test"))),
}


@cache
def corpus(name: str, part: str) -> Part:
    """Feature dicts and IOB2 tags."""
    sentences, tags = getattr(_CORPORA[name](), part)
    return list(map(word_features, sentences)), tags
