"""Finding a data file: in SKBANDIT_DATA, in the cache, or else on the web."""

import gzip
import hashlib
import os
import zlib
from contextlib import suppress
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path

from sklearn.datasets import fetch_file, get_data_home

from skbandit.io._text import FilePath


@dataclass(frozen=True)
class RemoteFile:
    """A file's place in a data folder, its sources, and the SHA-256 of its unpacked content.

    The checksum is taken after unpacking because copies of one file are gzipped differently.
    """

    name: str
    urls: tuple[str, ...]
    sha256: str

    def copies_in(self, folder: Path) -> list[Path]:
        paths = folder / self.name, folder / self.name.removesuffix(".gz")
        return [path for path in paths if path.is_file()]

    def matches(self, path: Path) -> bool:
        return hashlib.sha256(unpacked(path)).hexdigest() == self.sha256


def unpacked(path: Path) -> bytes:
    content = path.read_bytes()
    with suppress(gzip.BadGzipFile, EOFError, zlib.error):  # then it is plain, or damaged
        content = gzip.decompress(content)
    return content


def cache_folder(data_home: FilePath | None = None) -> Path:
    return Path(get_data_home(data_home), "skbandit")


def locate(
    remote: RemoteFile,
    data_home: FilePath | None,
    download_if_missing: bool,
    n_retries: int,
    delay: float,
) -> Path:
    """The path of a copy whose checksum is right."""
    folder = os.environ.get("SKBANDIT_DATA")
    if folder and (own := remote.copies_in(Path(folder).expanduser())):
        if not remote.matches(own[0]):
            raise OSError(f"{own[0]} has the wrong checksum; replace or remove it.")
        return own[0]

    cache = cache_folder(data_home)
    if download_if_missing:
        try:
            return download(remote, cache, n_retries, delay)
        except OSError as error:
            raise OSError(
                f"{error} If you have a copy, put it at {remote.name} inside a folder, and name "
                "the folder in the environment variable SKBANDIT_DATA."
            ) from None
    copies = remote.copies_in(cache)
    if path := next(filter(remote.matches, copies), None):
        return path
    state = f"{copies[0]} has the wrong checksum" if copies else f"{cache / remote.name} is missing"
    raise OSError(f"{state}, and download_if_missing is False.")


def download(remote: RemoteFile, cache: Path, n_retries: int = 3, delay: float = 1.0) -> Path:
    """The path of a sound copy in the cache, which is downloaded unless it is there."""
    copies, packed = remote.copies_in(cache), cache / remote.name
    if path := next(filter(remote.matches, copies), None):
        return path

    packed.parent.mkdir(parents=True, exist_ok=True)
    for damaged in copies:
        damaged.unlink(missing_ok=True)
    failures = []
    for url in remote.urls:
        name = packed.name if url.endswith(".gz") else packed.stem
        try:
            path = fetch_file(url, packed.parent, name, n_retries=n_retries, delay=delay)
        except (OSError, HTTPException) as error:
            failures.append(f"{url}: {error}")
            continue
        if remote.matches(path):
            return path
        path.unlink()
        failures.append(f"{url}: wrong checksum")
    raise OSError(f"Could not download {remote.name} ({'; '.join(failures)}).")
