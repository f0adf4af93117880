"""Preparing tables, as CSV with a header."""

import re
from pathlib import PurePosixPath

import pandas as pd

from benchmarks.sources.formats import Files, read_csv, read_rda, write_csv

ADULT_COLUMNS = (
    *("age", "workclass", "fnlwgt", "education", "education_num", "marital_status", "occupation"),
    *("relationship", "race", "sex", "capital_gain", "capital_loss", "hours_per_week"),
    *("native_country", "target"),
)


def tabular(files: Files) -> Files:
    """Eight tables of the UCI repository, with the class last, as ``target``."""
    magic = read_csv(files["magic04.data"], dtype=str)
    mushroom = read_csv(files["agaricus-lepiota.data"])
    frames = {
        "adult": adult(files["adult-train.csv"], files["adult-test.csv"]),
        "magic": magic.set_axis([f"x{k}" for k in range(magic.shape[1])], axis=1),
        "mushroom": mushroom.assign(target=mushroom["edibility"]).drop(columns="edibility"),
        "satimage": _whole_numbers(read_rda(files["Satellite.rda"])["Satellite"]),
        "shuttle": _whole_numbers(read_rda(files["Shuttle.rda"])["Shuttle"]),
        **{name: arff(files[f"{name}.arff"]) for name in ("letter", "pendigits", "segment")},
    }
    return {
        f"{name}.csv": write_csv(frame.rename(columns={frame.columns[-1]: "target"}))
        for name, frame in frames.items()
    }


def adult(train: bytes, test: bytes) -> pd.DataFrame:
    frame = read_csv(train + test, names=ADULT_COLUMNS, skipinitialspace=True)
    return frame.assign(target=frame["target"].str.rstrip("."))  # only the test classes have one


def arff(content: bytes) -> pd.DataFrame:
    """The cells stay text, so that no number is rounded."""
    header, rows = re.split(rb"(?im)^@data", content)
    names = re.findall(r"(?im)^@attribute\s+'?([^\s']+)", header.decode())
    return read_csv(rows, names=names, dtype=str, comment="%", skipinitialspace=True)


def _whole_numbers(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.astype(dict.fromkeys(frame.columns[:-1], int))


def electricity(files: Files) -> Files:
    frame = read_csv(files["elec.csv"]).rename(columns={"class": "target"})
    return {"stream.csv": write_csv(frame.round(6))}


def hillstrom(files: Files) -> Files:
    (content,) = files.values()
    frame = read_csv(content).drop(columns="history_segment").rename(columns={"segment": "action"})
    actions = {"Mens E-Mail": "mens", "Womens E-Mail": "womens", "No E-Mail": "none"}
    return {"log.csv": write_csv(frame.assign(action=frame["action"].map(actions)))}


def routellm(files: Files) -> Files:
    """Each prompt of GSM8K and MMLU, and whether each of two language models got it right."""
    frames = [
        pd.DataFrame(
            {
                "task": PurePosixPath(name).stem.removesuffix("_responses"),
                "prompt": frame["prompt"],
                "mixtral_correct": frame["mistralai/Mixtral-8x7B-Instruct-v0.1"].astype(int),
                "gpt4_correct": frame["gpt-4-1106-preview"].astype(int),
            }
        )
        for name, frame in zip(files, map(read_csv, files.values()), strict=True)
    ]
    return {"outcomes.csv": write_csv(pd.concat(frames))}
