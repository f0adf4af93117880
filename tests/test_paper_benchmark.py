import json
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.utils import Bunch

from benchmarks import paper, paper_protocol
from benchmarks.data import Splits


def test_rcv1_is_split_as_in_the_paper(monkeypatch):
    """On a made-up corpus with 3 rows of train, 4 of test_pt0 to 2, and 10 of test_pt3."""
    topics = np.zeros((17, 5))
    topics[:, [0, 3]] = 1  # a subtopic, and GCAT
    topics[[1, 4], 1] = 1  # a second top topic
    corpus = Bunch(
        data=np.arange(17),
        target=sparse.csr_array(topics),
        target_names=np.array(["C11", "CCAT", "ECAT", "GCAT", "MCAT"]),
    )
    monkeypatch.setattr(paper_protocol, "fetch_rcv1", lambda: corpus)
    monkeypatch.setattr(paper_protocol, "RCV1_TRAIN_ROWS", 3)
    monkeypatch.setattr(paper_protocol, "RCV1_PT3_ROWS", 10)
    splits = paper_protocol.rcv1()
    rows = [part[0].tolist() for part in (splits.train, splits.dev, splits.test)]
    assert rows == [[3, 5, 6], [7, 15], [0, 2]]
    assert splits.test[1].tolist() == [2, 2]


def test_the_command_resumes_and_reports_capped_runs(monkeypatch, tmp_path, capsys):
    iris = load_iris(return_X_y=True)
    small = replace(
        paper_protocol.TASKS["r8"],
        load=lambda: Splits(iris, iris, iris),
        interval=100,
        max_rounds=500,
    )
    monkeypatch.setitem(paper_protocol.TASKS, "iris", small)
    monkeypatch.setattr(paper, "CACHE", tmp_path)

    def run(seeds, options=""):
        command = f"paper --tasks iris --learners pairwise --seeds {seeds} {options}"
        monkeypatch.setattr(sys, "argv", command.split())
        paper.main()
        return capsys.readouterr()

    assert run(1).err == "iris, pairwise, seed 0\n"
    printed = run(2)
    assert printed.err == "iris, pairwise, seed 1\n"
    row = printed.out.splitlines()[-1].split(" | ")
    errors = [json.loads(path.read_text())["test"] for path in tmp_path.iterdir()]
    assert float(row[1].split()[0]) == pytest.approx(np.mean(errors), abs=5e-4)
    assert row[3].endswith("capped") and row[-1] == "2 |"

    longer = set(tmp_path.iterdir())
    run(1, "--max-rounds 200")
    (shorter,) = set(tmp_path.iterdir()) - longer
    assert json.loads(shorter.read_text())["rounds"][-1] == 200
