"""From a model file, and its private file if there is one, back to an estimator."""

from collections.abc import Mapping
from typing import Any

from skbandit._version import __version__
from skbandit.engine import privacy
from skbandit.engine.estimator import Estimator
from skbandit.engine.parameters import defaults_of
from skbandit.io.model_file import ModelFileError
from skbandit.io.private_file import Pair

#: The classes that a file may name, by name.
Kinds = Mapping[str, type[Estimator]]


def restore_estimator(path: str, pair: Pair, resume: bool | None, kinds: Kinds) -> Any:
    document, arrays = privacy.join(pair.public, pair.private) if pair.private else pair.public
    if (kind := kinds.get(document["estimator"])) is None:
        raise _too_new(path, document, f"the estimator {document['estimator']!r}")
    document = document | {"parameters": kind._upgraded(document["parameters"])}
    if extra := sorted(document["parameters"].keys() - defaults_of(kind).keys()):
        raise _too_new(path, document, f"the parameter {extra[0]!r}")
    if resume and (pair.fault or not document["resumable"]):
        cause = (
            f"lacks its private file: {pair.fault}" if pair.fault else "was saved with resume=False"
        )
        raise ModelFileError(
            f"{path} {cause}, so learning cannot go on exactly. Load it without resume=True to go "
            "on from its weights."
        )
    if pair.fault:
        document, resume = document | {"lost_state": pair.fault}, False
    return kind._restore(document, arrays, document["resumable"] if resume is None else resume)


def _too_new(path: str, document: dict[str, Any], unknown: str) -> ModelFileError:
    return ModelFileError(
        f"{path} is newer than this release: {document['written_by']} wrote it with {unknown}, "
        f"which skbandit {__version__} lacks. Upgrade skbandit."
    )
