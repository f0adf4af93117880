import gzip
import hashlib
import io
import json
import re
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread
from zipfile import ZipFile

import pytest

from benchmarks.sources import catalogue, corpora, data_path, ratings, tables
from benchmarks.sources.__main__ import main
from benchmarks.sources.fetching import faults
from benchmarks.sources.formats import read_jsonl, write_jsonl

RAW, PREPARED = b"a,b\n", b"A,B\n"


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def files_in(folder):
    return [path.name for path in folder.rglob("*") if path.is_file()]


@pytest.fixture
def source(monkeypatch, tmp_path):
    """The file from which a server on loopback supplies the data set "toy"."""
    monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.delenv("SKBANDIT_DATA", raising=False)
    path = tmp_path / "raw table.csv"
    path.write_bytes(RAW)

    def prepare(files):
        return {"table.csv": files[path.name].upper()}

    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        entry = {
            f"http://127.0.0.1:{server.server_port}/": {path.name: sha256(RAW)},
            "prepared": {"table.csv": sha256(PREPARED)},
        }
        monkeypatch.setitem(catalogue.PREPARERS, "toy", prepare)
        monkeypatch.setitem(catalogue.DATA_SETS, "toy", catalogue._listed("toy", entry))
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield path
        server.shutdown()


def test_a_set_is_downloaded_once_and_a_damaged_file_is_prepared_again(source):
    path = data_path("toy/table.csv.gz")
    assert gzip.decompress(path.read_bytes()) == PREPARED
    source.write_bytes(b"a second download would be refused")
    path.write_bytes(path.read_bytes()[:12])
    assert gzip.decompress(data_path("toy/table.csv.gz").read_bytes()) == PREPARED


def test_a_wrong_download_is_refused_and_leaves_nothing(source, tmp_path):
    source.write_bytes(RAW + b"\n")
    with pytest.raises(OSError, match=r"raw%20table.csv: wrong checksum"):
        data_path("toy/table.csv.gz")
    assert files_in(tmp_path / "cache") == []


def test_a_wrong_preparation_is_refused_and_leaves_only_the_download(source, tmp_path):
    catalogue.DATA_SETS["toy"].checksums["table.csv"] = sha256(b"other")
    with pytest.raises(OSError, match=f"toy/table.csv has the wrong checksum, {sha256(PREPARED)}"):
        data_path("toy/table.csv.gz")
    assert files_in(tmp_path / "cache") == [source.name]


def test_the_data_folder_comes_first_and_is_checked(source, tmp_path, monkeypatch):
    monkeypatch.setenv("SKBANDIT_DATA", str(tmp_path))
    own = tmp_path / "toy" / "table.csv.gz"
    own.parent.mkdir()
    own.write_bytes(gzip.compress(PREPARED))
    assert data_path("toy/table.csv.gz") == own
    own.write_bytes(gzip.compress(RAW))
    with pytest.raises(OSError, match="wrong checksum; replace or remove it"):
        data_path("toy/table.csv.gz")
    assert files_in(tmp_path / "cache") == []
    own.unlink()
    assert data_path("toy/table.csv.gz").is_relative_to(tmp_path / "cache")


@pytest.mark.parametrize("name", ["toy/other.csv.gz", "other/table.csv.gz"])
def test_a_file_without_a_source_is_named(source, name):
    with pytest.raises(FileNotFoundError, match=f"{name} cannot be fetched"):
        data_path(name)


@pytest.mark.parametrize(
    ("content", "status", "verdict"),
    [(PREPARED, 0, "the same as in"), (RAW, 1, "gz differs"), (None, 1, "gz is missing")],
)
def test_the_command_compares_a_folder(source, tmp_path, capsys, content, status, verdict):
    (tmp_path / "toy").mkdir()
    if content:
        (tmp_path / "toy" / "table.csv.gz").write_bytes(gzip.compress(content))
    assert main(["toy", "--check", str(tmp_path)]) == status
    assert verdict in capsys.readouterr().out


def test_every_download_is_pinned_to_a_commit():
    pinned = re.compile(r"https://raw\.githubusercontent\.com/[^/]+/[^/]+/[0-9a-f]{40}/")
    for name, data_set in catalogue.DATA_SETS.items():
        assert all(any(map(pinned.match, file.urls)) for file in data_set.downloads.values())
        assert data_set.prepare is catalogue.PREPARERS.get(name, dict)


def test_the_real_data_has_the_pinned_checksums(data_dir):
    present = [name for name in catalogue.DATA_SETS if (data_dir / name).is_dir()]
    assert [fault for name in present for fault in faults(name, data_dir)] == []


def test_tables_keep_their_digits_and_lose_their_padding():
    arff = b"% @data\r\n@attribute 'x-box' real\r\n@ATTRIBUTE class {a}\r\n@data\r\n 0.10, a\r\n%"
    assert tables.arff(arff).to_dict("list") == {"x-box": ["0.10"], "class": ["a"]}
    row = b"1, " * 13 + b"?, >50K"
    frame = tables.adult(row + b"\n\n", row + b".\n")
    assert frame[["native_country", "target"]].to_numpy().tolist() == [["?", ">50K"]] * 2


def test_crowd_tags_are_put_on_the_original_words():
    stream = io.BytesIO()
    with ZipFile(stream, "w") as archive:
        archive.writestr("t/ground_truth/a.txt", "\nRussian B-MISC\nvisits O\nRome B-LOC\n")
        archive.writestr("t/ground_truth/b.txt", "\nUntagged O\n")
        archive.writestr("t/w/ID/a.txt", "\nRussia B-LOC\nn O\nvisits O\n B-PER\nRome I-ORG\n")
    files = {"task1.zip": stream.getvalue(), "dev.bio": b"a O\n\nb B-PER\n", "test.bio": b""}
    prepared = corpora.ner_crowd(files)
    assert json.loads(prepared["train.jsonl"]) == {
        "doc": 0,
        "words": ["Russian", "visits", "Rome"],
        "gold": ["B-MISC", "O", "B-LOC"],
        "crowd": {"0": ["B-LOC", "O", "B-ORG"]},
        "mended": ["0"],
    }
    assert [row["gold"] for row in read_jsonl(prepared["dev.jsonl"])] == [["O"], ["B-PER"]]


def test_rankings_get_their_texts_and_skipped_ones_are_dropped():
    judgments = b"""<all>
        <ranking-item src-id="0" user="annotator01"/>
        <ranking-item src-id="1" user="annotator02">
            <translation rank="2" system="INPUT B"/><translation rank="1" system="A"/>
        </ranking-item></all>"""
    files = {
        "judgments.xml": judgments,
        "original/official_submissions/INPUT": b"Hi\nHe go\n",
        "original/official_submissions/A": b"Hi\nHe goes \n",
    }
    ranking = json.loads(ratings.gec_rankings(files)["rankings.jsonl"])
    assert (ranking["input"], ranking["rater"], ranking["source"]) == (1, 2, "He go")
    assert ranking["shown"] == [
        {"systems": ["INPUT", "B"], "text": "He go", "rank": 2},
        {"systems": ["A"], "text": "He goes", "rank": 1},
    ]


def test_questions_share_their_passages_and_hide_their_askers():
    asked = {"workerId": "SECRET", "topic": "t", "aspect": "a", "context": "Text", "question": "?"}
    verdict = {"pred": ratings.UNANSWERABLE, "feedback": "Wrong", "log_prob": -1}
    files = {
        "data-round10-fewer.jsonl": write_jsonl([asked | verdict | {"startidx": 0, "endidx": 0}]),
        "Dev.jsonl": write_jsonl([asked | {"annotation": "Text"}]),
    }
    prepared = ratings.qa_feedback(files)
    rated, gold, context = map(json.loads, prepared.values())
    assert (rated["system"], rated["round"], rated["answer"]) == ("fewer", 10, None)
    assert (gold["part"], gold["answers"]) == ("Dev", ["Text"])
    assert rated["context"] == gold["context"] == context["context"]
    assert b"SECRET" not in b"".join(prepared.values())
