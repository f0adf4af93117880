import os
from pathlib import Path

import pytest


@pytest.fixture
def data_dir(monkeypatch):
    """The folder of real data sets; tests that ask for it skip when there is none."""
    folder = os.environ.get("SKBANDIT_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("SKBANDIT_DATA does not name a folder of data sets")
    monkeypatch.setattr(
        "skbandit.datasets._files.fetch_file",
        lambda url, *args, **kwargs: pytest.skip(f"SKBANDIT_DATA lacks the data at {url}"),
    )
    return Path(folder)
