"""Fetchers for three standard corpora."""

from typing import Any

import numpy as np
from sklearn.utils import Bunch

from skbandit.datasets._files import RemoteFile, locate
from skbandit.io._text import FilePath, Lines
from skbandit.io.conll import read_conll

__all__ = ["fetch_conll2000", "fetch_ocr", "fetch_r8"]

_CONLL2000 = {
    subset: RemoteFile(
        f"conll2000/{subset}.txt.gz",
        (
            f"https://www.clips.uantwerpen.be/conll2000/chunking/{subset}.txt.gz",
            "https://raw.githubusercontent.com/teropa/nlp/"
            f"f89bc5a15b516208de1cfe2abe9692b7ed9a43e2/resources/corpora/conll2000/{subset}.txt",
        ),
        sha256,
    )
    for subset, sha256 in [
        ("train", "82033cd7a72b209923a98007793e8f9de3abc1c8b79d646c50648eb949b87cea"),
        ("test", "73b7b1e565fa75a1e22fe52ecdf41b6624d6f59dacb591d44252bf4d692b1628"),
    ]
}
_OCR = RemoteFile(
    "ocr/letter.data.gz",
    (
        "https://ai.stanford.edu/~btaskar/ocr/letter.data.gz",
        "https://raw.githubusercontent.com/suwenyu/OCR-cnn-crf-model/"
        "45d73449b3279e2079756fbc8fb9a6939a44790a/data/letter.data.gz",
    ),
    "535363d0b7bc34246b1f8731719540f526b6807b12dda5d430d011d160bc7882",
)
_R8 = {
    subset: RemoteFile(
        f"r8/r8-{subset}-all-terms.txt.gz",
        (
            "https://raw.githubusercontent.com/ash-sha/Frequency-Weighting/"
            f"137fc29da199af5afe40e2e4ebbe3426304b3fa2/r8-{subset}-all-terms.txt",
            f"https://www.cs.umb.edu/~smimarog/textmining/datasets/r8-{subset}-all-terms.txt",
        ),
        sha256,
    )
    for subset, sha256 in [
        ("train", "519f5b4768c257f6270a929363b7f7fede410597bde3602884ccfb978b3f32f2"),
        ("test", "3a3720955a3189b59ffe0000250d5ff69109c3df98257d4aff1f72fcfbdf1795"),
    ]
}

_CONLL2000_DESCR = """\
Text chunking on the Wall Street Journal, with chunks derived from the Penn Treebank.
Erik Tjong Kim Sang and Sabine Buchholz, "Introduction to the CoNLL-2000 Shared Task: Chunking",
CoNLL 2000. No licence is stated."""
_OCR_DESCR = """\
Handwritten words without their capital first letter, collected by Rob Kassel and prepared by
Ben Taskar. Taskar, Guestrin and Koller, "Max-Margin Markov Networks", NIPS 2003.
No licence is stated."""
_R8_DESCR = """\
Single-topic stories from eight topics of Reuters-21578, which staff of Reuters and Carnegie Group
labelled and David D. Lewis prepared. The subset is from Ana Cardoso-Cachopo, "Improving Methods
for Single-label Text Categorization", PhD thesis, 2007. Reuters-21578 is for research use."""


def fetch_conll2000(
    *,
    subset: str = "train",
    data_home: FilePath | None = None,
    download_if_missing: bool = True,
    return_X_y: bool = False,
    n_retries: int = 3,
    delay: float = 1.0,
) -> Any:
    """Load the CoNLL-2000 chunking corpus: 8,936 training and 2,012 test sentences.

    Parameters
    ----------
    subset : {"train", "test"}, default="train"
        Which part to load.
    data_home : str or path-like, default=None
        The cache, by default that of :func:`sklearn.datasets.get_data_home`. The folder named
        by the environment variable ``SKBANDIT_DATA`` is searched first.
    download_if_missing : bool, default=True
        If false, raise ``OSError`` instead of downloading.
    return_X_y : bool, default=False
        Return ``(data, target)`` instead of a bunch.
    n_retries : int, default=3
        How often to try again after a failed download.
    delay : float, default=1.0
        Seconds between tries.

    Returns
    -------
    bunch : Bunch
        ``data`` holds sentences of (word, part-of-speech tag) tokens, ``target`` their chunk
        labels, and ``DESCR`` the source and terms.

    Examples
    --------
    >>> from skbandit.datasets import fetch_conll2000
    >>> sentences, labels = fetch_conll2000(return_X_y=True)  # doctest: +SKIP
    >>> len(sentences)  # doctest: +SKIP
    8936
    """
    path = locate(_choose(_CONLL2000, subset), data_home, download_if_missing, n_retries, delay)
    data, target = read_conll(path)
    return (data, target) if return_X_y else Bunch(data=data, target=target, DESCR=_CONLL2000_DESCR)


def fetch_ocr(
    *,
    data_home: FilePath | None = None,
    download_if_missing: bool = True,
    return_X_y: bool = False,
    n_retries: int = 3,
    delay: float = 1.0,
) -> Any:
    """Load Taskar's 6,877 handwritten words, in ten folds.

    Parameters
    ----------
    data_home : str or path-like, default=None
        The cache, by default that of :func:`sklearn.datasets.get_data_home`. The folder named
        by the environment variable ``SKBANDIT_DATA`` is searched first.
    download_if_missing : bool, default=True
        If false, raise ``OSError`` instead of downloading.
    return_X_y : bool, default=False
        Return ``(data, target)`` instead of a bunch.
    n_retries : int, default=3
        How often to try again after a failed download.
    delay : float, default=1.0
        Seconds between tries.

    Returns
    -------
    bunch : Bunch
        ``data`` holds an array of shape (n_letters, 128) per word, each row 16 by 8 pixels of 0
        or 1; ``target`` a list of letters per word; ``fold`` each word's fold, from 0 to 9; and
        ``DESCR`` the source and terms.

    Examples
    --------
    >>> from skbandit.datasets import fetch_ocr
    >>> fetch_ocr().data[0].shape  # doctest: +SKIP
    (9, 128)
    """
    with Lines(locate(_OCR, data_home, download_if_missing, n_retries, delay)) as lines:
        rows = list(lines)
    # The columns: id, letter, next id (-1 ends a word), word id, position, fold, pixels.
    letters = np.array([row.split(maxsplit=2)[1] for row in rows])
    next_ids, folds = np.loadtxt(rows, dtype=int, usecols=(2, 5), unpack=True)
    pixels = np.loadtxt(rows, usecols=range(6, 134))
    last_letters = np.flatnonzero(next_ids == -1)
    data = np.split(pixels, last_letters[:-1] + 1)
    target = [word.tolist() for word in np.split(letters, last_letters[:-1] + 1)]
    if return_X_y:
        return data, target
    return Bunch(data=data, target=target, fold=folds[last_letters], DESCR=_OCR_DESCR)


def fetch_r8(
    *,
    subset: str = "train",
    data_home: FilePath | None = None,
    download_if_missing: bool = True,
    return_X_y: bool = False,
    n_retries: int = 3,
    delay: float = 1.0,
) -> Any:
    """Load R8, Reuters stories on eight topics: 5,485 for training and 2,189 for testing.

    Parameters
    ----------
    subset : {"train", "test"}, default="train"
        Which part to load.
    data_home : str or path-like, default=None
        The cache, by default that of :func:`sklearn.datasets.get_data_home`. The folder named
        by the environment variable ``SKBANDIT_DATA`` is searched first.
    download_if_missing : bool, default=True
        If false, raise ``OSError`` instead of downloading.
    return_X_y : bool, default=False
        Return ``(data, target)`` instead of a bunch.
    n_retries : int, default=3
        How often to try again after a failed download.
    delay : float, default=1.0
        Seconds between tries.

    Returns
    -------
    bunch : Bunch
        ``data`` holds the lower-cased texts, ``target`` an array of their topics' names, and
        ``DESCR`` the source and terms.

    Examples
    --------
    >>> from skbandit.datasets import fetch_r8
    >>> len(fetch_r8(subset="test").data)  # doctest: +SKIP
    2189
    """
    path = locate(_choose(_R8, subset), data_home, download_if_missing, n_retries, delay)
    with Lines(path) as lines:
        rows = [line.split("\t") for line in lines]
    data = [text.strip() for _, text in rows]
    target = np.array([topic for topic, _ in rows])
    return (data, target) if return_X_y else Bunch(data=data, target=target, DESCR=_R8_DESCR)


def _choose(files: dict[str, RemoteFile], subset: str) -> RemoteFile:
    if subset not in ("train", "test"):
        raise ValueError(f"subset must be 'train' or 'test', got {subset!r}.")
    return files[subset]
