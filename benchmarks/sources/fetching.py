"""Finding a benchmark's file: in SKBANDIT_DATA, in the cache, or else at its source."""

import gzip
import hashlib
import os
from pathlib import Path

from benchmarks.sources.catalogue import DATA_SETS
from skbandit.datasets._files import RemoteFile, cache_folder, download, unpacked
from skbandit.io._atomic import replacing


def data_path(name: str) -> Path:
    """The path of a gzipped file such as ``"jester/ratings.csv.gz"``."""
    data_set = name.partition("/")[0]
    file = _files(data_set).get(name) if data_set in DATA_SETS else None
    folder = os.environ.get("SKBANDIT_DATA")
    if folder and (own := Path(folder, name).expanduser()).is_file():
        if file and not file.matches(own):
            raise OSError(f"{own} has the wrong checksum; replace or remove it.")
        return own
    if file is None:
        raise FileNotFoundError(
            f"{name} cannot be fetched. Set SKBANDIT_DATA to a folder that holds it."
        )
    fetch(data_set)
    return cache_folder() / name


def fetch(name: str) -> None:
    """Download and prepare a data set, unless the cache has it."""
    cache, data_set = cache_folder(), DATA_SETS[name]
    if not faults(name, cache):
        return
    downloads = {key: unpacked(download(file, cache)) for key, file in data_set.downloads.items()}
    prepared = data_set.prepare(downloads)
    for key, sha256 in data_set.checksums.items():
        if (found := hashlib.sha256(prepared[key]).hexdigest()) != sha256:
            raise OSError(f"As prepared here, {name}/{key} has the wrong checksum, {found}.")
    for key in data_set.checksums:
        path = cache / name / f"{key}.gz"
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as stream:
            stream.write(gzip.compress(prepared[key], compresslevel=1))


def faults(name: str, folder: Path) -> list[str]:
    """How a folder's copy of a data set differs from the one that ``fetch`` makes."""
    found = []
    for path, file in _files(name).items():
        if not (folder / path).is_file():
            found.append(f"{path} is missing")
        elif not file.matches(folder / path):
            found.append(f"{path} differs")
    return found


def _files(name: str) -> dict[str, RemoteFile]:
    checksums = {f"{name}/{key}.gz": sha256 for key, sha256 in DATA_SETS[name].checksums.items()}
    return {path: RemoteFile(path, (), sha256) for path, sha256 in checksums.items()}
