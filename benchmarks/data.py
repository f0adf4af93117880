"""The data sets and splits that all benchmarks share. ``benchmarks.sources`` finds their files."""

import csv
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import load_svmlight_files
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.utils import shuffle

from benchmarks.sources import data_path
from skbandit.datasets import fetch_conll2000, fetch_ocr, fetch_r8
from skbandit.features.templates import chunking_features, token_features
from skbandit.io import read_nbest, read_svmlight, read_weights
from skbandit.io._text import Lines

Part = tuple[Any, Any]

CACHE = Path(__file__).with_name(".cache")
SEED = 0
N_DEV_SENTENCES = 1000
N_AG_NEWS_TEST_ROWS = 1600


@dataclass(frozen=True, repr=False)
class Splits:
    """Three ``(X, y)`` pairs."""

    train: Part
    dev: Part
    test: Part

    def map(self, convert: Callable[[Any, Any], Part]) -> "Splits":
        return Splits(convert(*self.train), convert(*self.dev), convert(*self.test))


def conll2000() -> Splits:
    """(word, tag) sentences and chunk labels; the first 1,000 training sentences are dev."""
    X, y = fetch_conll2000(subset="train", return_X_y=True)
    return Splits(
        train=(X[N_DEV_SENTENCES:], y[N_DEV_SENTENCES:]),
        dev=(X[:N_DEV_SENTENCES], y[:N_DEV_SENTENCES]),
        test=fetch_conll2000(subset="test", return_X_y=True),
    )


def noun_phrases() -> Splits:
    """The paper's chunking task: B-NP, I-NP and O."""
    return _chunks({"NP"})


def all_chunks() -> Splits:
    """All eleven chunk types. One label, I-LST, occurs only in the test set."""
    return conll2000().map(lambda X, y: (list(map(chunking_features, X)), y))


def snips() -> Splits:
    """Spoken commands with 72 slot tags."""

    def read(name: str) -> list[list[str]]:
        with Lines(data_path(f"snips/{name}.gz")) as lines:
            return [line.split() for line in lines]

    def part(subset: str) -> Part:
        return list(map(token_features, read(f"{subset}.seq.in"))), read(f"{subset}.seq.out")

    return Splits(part("train"), part("valid"), part("test"))


def ocr() -> Splits:
    """Raw pixels; folds 2 to 9 are for training, fold 1 is dev and fold 0 is test."""
    words = fetch_ocr()

    def part(is_chosen: Any) -> Part:
        rows = np.flatnonzero(is_chosen)
        return [words.data[row] for row in rows], [words.target[row] for row in rows]

    return Splits(part(words.fold >= 2), part(words.fold == 1), part(words.fold == 0))


def r8(counts: bool = False) -> Splits:
    """Eight Reuters topics, as tf-idf or as word counts."""
    train, test = (fetch_r8(subset=subset, return_X_y=True) for subset in ("train", "test"))
    return _weighted(_counted(_with_dev(_shuffled(*train), _shuffled(*test))), counts)


def ag_news(counts: bool = False) -> Splits:
    """Four news topics. All three parts come from the 7,600 rows of the published test file."""
    with Lines(data_path("ag_news/test.csv.gz")) as lines:
        rows = list(csv.reader(lines))
    # A backslash stands for a line break in this corpus.
    texts = [f"{title} {body}".replace("\\", " ") for _, title, body in rows]
    X, y = _shuffled(texts, np.array([int(row[0]) for row in rows]))
    cut = -N_AG_NEWS_TEST_ROWS
    return _weighted(_counted(_with_dev((X[:cut], y[:cut]), (X[cut:], y[cut:]))), counts)


def newsgroups(counts: bool = False) -> Splits:
    """Twenty newsgroups, split by date, as tf-idf or as word counts."""
    paths = [data_path(f"20newsgroups/{subset}.svm.gz") for subset in ("train", "test")]
    X, y, X_test, y_test = load_svmlight_files(paths, zero_based=False)
    splits = _with_dev(_shuffled(X, y.astype(int)), _shuffled(X_test, y_test.astype(int)))
    return _weighted(splits, counts)


def banking77() -> Splits:
    """77 intents of bank customers, as 384 float32 features from MiniLM. They are embedded once."""

    def part(subset: str) -> Part:
        with Lines(data_path(f"banking77/{subset}.csv.gz")) as lines:
            texts, intents = zip(*list(csv.reader(lines))[1:], strict=True)
        path = CACHE / f"banking77-{subset}.npy"
        if not path.exists():
            from benchmarks.embeddings import embed

            CACHE.mkdir(exist_ok=True)
            np.save(path, embed(texts))
        return _shuffled(np.load(path), np.array(intents))

    return _with_dev(part("train"), part("test"))


def swahili(run: int = 1) -> Splits:
    """English-Swahili 100-best lists of MERT iteration 1 or 7, and their references.

    The even lists are for training and the odd ones for testing. There are no others, so dev
    is the training lists.
    """
    X, y = read_nbest(
        data_path(f"nbest_en_sw_moses/run{run}.best100.out.gz"),
        data_path("nbest_en_sw_moses/data-test.true.sw.gz"),
    )
    even = X[::2], y[::2]
    return Splits(train=even, dev=even, test=(X[1::2], y[1::2]))


def swahili_weights(run: int = 1) -> dict[str, float]:
    """The weights with which the decoder made the lists of :func:`swahili`."""
    return read_weights(data_path(f"nbest_en_sw_moses/run{run}.dense.gz"))


def mq2008() -> Splits:
    """LETOR 4.0, fold 1: dense candidate lists, and losses of 1 - relevance / 2."""

    def part(name: str) -> Part:
        X, y = read_svmlight(data_path(f"mq2008/{name}.txt.gz"), relevance_range=(0, 2))
        return [replace(query, features=query.features.toarray()) for query in X], y

    return Splits(part("train"), part("vali"), part("test"))


def _chunks(kinds: Collection[str]) -> Splits:
    def keep(labels: list[str]) -> list[str]:
        return [label if label[2:] in kinds else "O" for label in labels]

    return all_chunks().map(lambda X, y: (X, list(map(keep, y))))


def _shuffled(X: Any, y: Any) -> Part:
    return tuple(shuffle(X, y, random_state=SEED))


def _with_dev(train: Part, test: Part) -> Splits:
    X, y = train
    n_dev = len(y) // 10
    return Splits(train=(X[n_dev:], y[n_dev:]), dev=(X[:n_dev], y[:n_dev]), test=test)


def _counted(texts: Splits) -> Splits:
    vectorizer = CountVectorizer(dtype=np.float64).fit(texts.train[0])
    return texts.map(lambda X, y: (vectorizer.transform(X), y))


def _weighted(splits: Splits, counts: bool) -> Splits:
    if counts:
        return splits
    tfidf = TfidfTransformer().fit(splits.train[0])
    return splits.map(lambda X, y: (tfidf.transform(X), y))
