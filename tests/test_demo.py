import re
import runpy
import sys
import tempfile
from pathlib import Path

import pytest

from skbandit.cli import main


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    """It holds temporary files too, so that any that are left behind show."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


def test_the_demo_learns_and_leaves_only_a_new_report(tmp_path, capsys):
    Path("skbandit-demo.html").write_text("mine")
    Path("skbandit-demo-2.html").mkdir()

    assert main(["demo"]) == 0

    printed, warnings = capsys.readouterr()
    errors = [float(error) for error in re.findall(r"(\d+\.\d)%", printed)]
    assert errors[0] > 50 and errors[-1] < 10
    assert "ratings are simulated" in printed and "Better than on day one" in printed
    assert not warnings

    page = tmp_path / "skbandit-demo-3.html"
    assert printed.endswith(f" {page}\n")
    html = page.read_text(encoding="utf-8")
    assert "simulated" in html and "Better than on day one" in html
    assert Path("skbandit-demo.html").read_text() == "mine"
    assert len(list(tmp_path.iterdir())) == 3


def test_without_the_extra_the_demo_says_what_to_install(tmp_path, monkeypatch, capsys):
    for name in [name for name in sys.modules if name.startswith("skbandit.serving")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "sqlalchemy", None)

    assert main(["demo"]) == 1

    printed, message = capsys.readouterr()
    assert "pip install 'skbandit[serving]'" in message
    assert not printed and not list(tmp_path.iterdir())


def test_python_runs_the_command_as_a_module(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["skbandit", "demo", "--help"])
    with pytest.raises(SystemExit, match="0"):
        runpy.run_module("skbandit", run_name="__main__")
    assert "simulated" in capsys.readouterr().out
