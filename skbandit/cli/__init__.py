"""The ``skbandit`` command: results on stdout, progress and mistakes on stderr."""

import argparse
import os
import re
import sys
import warnings
from collections.abc import Container, Sequence
from importlib import import_module
from typing import Any, NoReturn

from skbandit import __version__

__all__ = ["main"]

_COMMANDS = {
    "demo": "Run a simulated ticket router for a few seconds, and write its report as a page.",
    "train": "Learn from simulated feedback, from the right answers, or from a log.",
    "predict": "Print a model's best output for each item of a file.",
    "sample": "Draw an output to show for each item, in a table with a column for its rating.",
    "evaluate": "Measure a model on labelled data or on a log, and test whether it beats another.",
    "features": "Print the strongest features of each label.",
    "learn": "Let a service take in the ratings that have settled, once or in a loop.",
    "report": "Say whether a service is getting better, and write its report as a page.",
}
# As a shell reports SIGINT and SIGPIPE.
_INTERRUPTED, _PIPE_CLOSED = 130, 141
_URL = re.compile(r"(?<=\w\w:/).*@\S*|(?<=\w\w:/)[^\s']*|(?<=password=).*")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        message = _URL.sub("...", message)  # it may quote one, with its password
        self.exit(2, f"skbandit: error: {message} (see '{self.prog} --help')\n")


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line and return its exit status."""
    argv = sys.argv[1:] if argv is None else argv
    args = _make_parser(argv).parse_args(argv)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            _module(args.command).run(args)
        sys.stdout.flush()
    except KeyboardInterrupt:
        _tell("error", "interrupted")
        return _INTERRUPTED
    except BrokenPipeError:
        # Python flushes stdout once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except OSError as error:
        _tell("error", f"{error.filename}: {error.strerror}" if error.filename else error)
        return 1
    except (ValueError, TypeError, ImportError, MemoryError) as error:
        _tell("error", str(error) or type(error).__name__)
        return 1
    return 0


def _module(name: str) -> Any:
    return import_module(f"skbandit.cli.{name}")


def _make_parser(wanted: Container[str] = _COMMANDS) -> argparse.ArgumentParser:
    """Only the commands that are ``wanted`` get their arguments, which takes slow imports."""
    parser = _Parser(prog="skbandit", description="Learn from a score for the one output shown.")
    parser.add_argument("--version", action="version", version=f"skbandit {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in _COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if name in wanted:
            _module(name).add_arguments(command)
    return parser


def _show_warning(message: Any, *_: Any, **__: Any) -> None:
    _tell("warning", message)


def _tell(kind: str, message: Any) -> None:
    line = _module("flags").in_flags(" ".join(str(message).split()))
    print(f"skbandit: {kind}: {line}", file=sys.stderr)
