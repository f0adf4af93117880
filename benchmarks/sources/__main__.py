"""Download and prepare the benchmarks' data sets, and compare a folder with them."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarks.sources.catalogue import DATA_SETS
from benchmarks.sources.fetching import faults, fetch
from skbandit.datasets._files import cache_folder


def main(arguments: Sequence[str] | None = None) -> int:
    known = sorted(DATA_SETS)
    parser = argparse.ArgumentParser("python -m benchmarks.sources", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"by default all: {', '.join(known)}")
    parser.add_argument("--check", type=Path, metavar="FOLDER", help="the folder to compare")
    options = parser.parse_args(arguments)
    if unknown := [name for name in options.names if name not in known]:
        parser.error(f"no data set is named {', '.join(unknown)}; choose from {', '.join(known)}")
    if options.check and not options.check.is_dir():
        parser.error(f"{options.check} is not a folder")

    print(f"Fetching into {cache_folder()}")
    has_failed = False
    for name in options.names or known:
        try:
            fetch(name)
            problems = faults(name, options.check) if options.check else []
        except (OSError, ImportError) as error:
            problems = [str(error)]
        has_failed |= bool(problems)
        success = f"the same as in {options.check}" if options.check else "ready"
        print(f"{name}: {'; '.join(problems) or success}", flush=True)
    return int(has_failed)


if __name__ == "__main__":
    sys.exit(main())
