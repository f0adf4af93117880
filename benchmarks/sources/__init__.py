"""The benchmarks' data files, fetched from their public sources and prepared."""

from benchmarks.sources.fetching import data_path

__all__ = ["data_path"]
