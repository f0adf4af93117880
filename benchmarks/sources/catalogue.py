"""For each data set: what to download, how to prepare it, and the checksums of the result."""

import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from benchmarks.sources import corpora, ratings, tables
from benchmarks.sources.formats import Files
from skbandit.datasets._files import RemoteFile
from skbandit.datasets.corpora import _CONLL2000, _OCR, _R8

#: The other sets are plain copies of their downloads.
PREPARERS = {
    "20newsgroups": corpora.newsgroups,
    "cdec_forests": corpora.cdec_forests,
    "coat": ratings.coat,
    "e2e_ratings": ratings.e2e_ratings,
    "electricity": tables.electricity,
    "gec_rankings": ratings.gec_rankings,
    "hillstrom": tables.hillstrom,
    "jester": ratings.jester,
    "mqm_ted": ratings.mqm_ted,
    "mqm_three_raters": ratings.mqm_three_raters,
    "ner_crowd": corpora.ner_crowd,
    "qa_feedback": ratings.qa_feedback,
    "routellm": tables.routellm,
    "snips": corpora.snips,
    "tabular": tables.tabular,
    "webnlg2020": ratings.webnlg2020,
}


@dataclass(frozen=True)
class DataSet:
    """``prepare`` makes the files of ``checksums`` from the contents of ``downloads``.

    Both are keyed by names without ".gz", and all contents and checksums are of unpacked files.
    """

    downloads: dict[str, RemoteFile]
    checksums: dict[str, str]
    prepare: Callable[[Files], Files] = dict


def _copies(downloads: dict[str, RemoteFile]) -> DataSet:
    return DataSet(downloads, {name: remote.sha256 for name, remote in downloads.items()})


def _listed(name: str, addresses: dict[str, dict[str, str]]) -> DataSet:
    downloads = {}
    checksums = addresses.pop("prepared", None)
    for address, files in addresses.items():
        for path, sha256 in files.items():
            key, url = path.removesuffix(".gz"), address + quote(path)
            downloads[key] = RemoteFile(f"{name}/downloads/{key}.gz", (url,), sha256)
    return DataSet(downloads, checksums, PREPARERS[name]) if checksums else _copies(downloads)


def _from_the_library(*remotes: RemoteFile) -> DataSet:
    return _copies({Path(remote.name).stem: remote for remote in remotes})


with Path(__file__).with_name("sources.toml").open("rb") as _file:
    DATA_SETS = {name: _listed(name, entry) for name, entry in tomllib.load(_file).items()} | {
        "conll2000": _from_the_library(*_CONLL2000.values()),
        "ocr": _from_the_library(_OCR),
        "r8": _from_the_library(*_R8.values()),
    }
