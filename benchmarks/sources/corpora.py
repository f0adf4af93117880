"""Preparing tagged and classified text."""

import io
from collections import defaultdict
from collections.abc import Iterable
from difflib import SequenceMatcher
from itertools import compress, groupby
from pathlib import Path, PurePosixPath
from zipfile import ZipFile

import numpy as np
from sklearn.datasets import dump_svmlight_file, fetch_20newsgroups
from sklearn.feature_extraction.text import CountVectorizer

from benchmarks.sources.formats import Files, pseudonyms, read_lines, write_jsonl

#: The words, and their tags.
Sentence = tuple[list[str], list[str]]


def snips(files: Files) -> Files:
    return {name.replace("/", "."): content for name, content in files.items()}


def cdec_forests(files: Files) -> Files:
    return files | {"urdu.weights": files["weights-fsa"]}


def newsgroups(files: Files) -> Files:
    """Word counts of whole posts, which scikit-learn downloads and checks."""
    prepared = {}
    vectorizer = CountVectorizer(token_pattern=r"\b[a-z]{2,}\b", min_df=3)
    for subset, count in (("train", vectorizer.fit_transform), ("test", vectorizer.transform)):
        posts, stream = fetch_20newsgroups(subset=subset), io.BytesIO()
        rows = np.lexsort([[int(Path(name).name) for name in posts.filenames], posts.target])
        X, y = count(posts.data)[rows], posts.target[rows] + 1
        dump_svmlight_file(X, y, stream, zero_based=False)
        prepared[f"{subset}.svm"] = stream.getvalue()
    return prepared


def ner_crowd(files: Files) -> Files:
    """CoNLL-2003's sentences with their gold tags and, for training, each worker's own."""
    gold, taggings = {}, defaultdict(dict)
    with ZipFile(io.BytesIO(files["task1.zip"])) as archive:
        for name in sorted(name for name in archive.namelist() if name.endswith(".txt")):
            path, sentences = PurePosixPath(name), _sentences(archive.read(name))
            if path.parent.name == "ground_truth":
                gold[path.name] = sentences
            else:
                taggings[path.name][path.parent.name] = sentences
    number = pseudonyms(worker for workers in taggings.values() for worker in workers)

    train = []
    for doc, (name, sentences) in enumerate(gold.items()):
        for k, (words, tags) in enumerate(sentences):
            own = {str(number[worker]): each[k] for worker, each in taggings[name].items()}
            crowd = {worker: _realigned(tagging, words) for worker, tagging in own.items()}
            mended = [worker for worker, tagging in own.items() if tagging[0] != words]
            sentence = {"doc": doc, "words": words, "gold": iob2(tags)}
            if crowd:
                train.append(sentence | {"crowd": crowd, "mended": mended})
    return {"train.jsonl": write_jsonl(train)} | {
        f"{part}.jsonl": write_jsonl(
            {"words": words, "gold": tags} for words, tags in _sentences(files[f"{part}.bio"])
        )
        for part in ("dev", "test")
    }


def _sentences(content: bytes) -> list[Sentence]:
    rows = map(str.split, read_lines(content))
    blocks = (list(block) for is_filled, block in groupby(rows, bool) if is_filled)
    return [([" ".join(row[:-1]) for row in block], [row[-1] for row in block]) for block in blocks]


def _realigned(tagging: Sentence, words: list[str]) -> list[str]:
    """A worker's tags for the original words, which the tagging tool often split or changed.

    Within a stretch that differs, the k-th word takes the tag of the worker's k-th piece.
    """
    # The tool also left tags without a word.
    pieces, own = (list(compress(column, tagging[0])) for column in tagging)
    tags = ["O"] * len(words)
    for _, *span, start, stop in SequenceMatcher(None, words, pieces, autojunk=False).get_opcodes():
        for position, tag in zip(range(*span), own[start:stop], strict=False):
            tags[position] = tag
    return iob2(tags)


def iob2(tags: Iterable[str]) -> list[str]:
    mended, before = [], "O"
    for tag in tags:
        continues = tag[0] in "IME" and before[1:] == tag[1:] and before[0] not in "ES"
        mended.append(tag if tag == "O" else "BI"[continues] + tag[1:])
        before = tag
    return mended
