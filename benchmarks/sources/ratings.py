"""Preparing people's ratings, verdicts and rankings."""

import csv
import html
import io
import json
import re
import tarfile
from collections import defaultdict
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pandas as pd
from scipy import sparse

from benchmarks.sources.formats import (
    Files,
    pseudonyms,
    read_csv,
    read_jsonl,
    read_lines,
    read_rda,
    write_csv,
    write_jsonl,
)

UNANSWERABLE = "[Unanswerable given the paragraph below]"
ERROR_MARKS = "</?v>"
SPACED = (", ", ": ")


def qa_feedback(files: Files) -> Files:
    """Users' verdicts, annotated questions, and the passages that both refer to by number."""
    records = {name: read_jsonl(content) for name, content in files.items()}
    number = pseudonyms(row["workerId"] for rows in records.values() for row in rows)
    contexts: dict[str, int] = {}

    def question(row: dict[str, Any]) -> dict[str, Any]:
        return {
            "topic": row["topic"],
            "aspect": row["aspect"],
            "context": contexts.setdefault(row["context"], len(contexts)),
            "question": row["question"],
        }

    rated, gold = [], []
    for name, rows in records.items():
        if deployment := re.search(r"round(\d+)(?:-(\w+))?\.jsonl", name):
            rated += [
                {
                    "system": deployment[2] or "long-term",
                    "round": int(deployment[1]),
                    "rater": number[row["workerId"]],
                    **question(row),
                    "answer": None if row["pred"] == UNANSWERABLE else row["pred"],
                    "feedback": row["feedback"],
                    "span": [row["startidx"], row["endidx"]],
                    "log_prob": row["log_prob"],
                    "class_log_prob": row.get("class_log_prob"),
                }
                for row in rows
            ]
        else:
            gold += [
                {
                    "part": name.removesuffix(".jsonl"),
                    **question(row),
                    "answers": row.get("annotations", [row["annotation"]]),
                }
                for row in rows
            ]
    return {
        "rated.jsonl": write_jsonl(rated),
        "gold.jsonl": write_jsonl(gold),
        "contexts.jsonl": write_jsonl({"context": k, "text": text} for text, k in contexts.items()),
    }


def gec_rankings(files: Files) -> Files:
    """Each ranking with its texts. Systems that wrote the same text were shown as one."""

    def sentence(system: str, line: int) -> str:
        return texts[f"original/official_submissions/{system}"][line].strip()

    texts = {name: read_lines(content) for name, content in files.items()}
    rankings = []
    for item in ElementTree.fromstring(files["judgments.xml"]).iter("ranking-item"):
        line, shown = int(item.attrib["src-id"]), []
        for each in item.iter("translation"):
            systems, rank = each.attrib["system"].split(), int(each.attrib["rank"])
            shown.append({"systems": systems, "text": sentence(systems[0], line), "rank": rank})
        if shown:
            rater = int(item.attrib["user"].removeprefix("annotator"))
            source = sentence("INPUT", line)
            rankings.append({"input": line, "rater": rater, "source": source, "shown": shown})
    return {"rankings.jsonl": write_jsonl(rankings)}


def jester(files: Files) -> Files:
    """The people who scored every joke."""
    slots = read_rda(files["Jester5k.rda"])["Jester5k"].data
    scores = sparse.csc_array((slots.x, slots.i, slots.p), shape=slots.Dim).tocsr()
    is_complete = np.diff(scores.indptr) == scores.shape[1]
    frame = pd.DataFrame(scores.toarray()[is_complete], columns=slots.Dimnames[1])
    return {"ratings.csv": write_csv(frame.round(2))}


def coat(files: Files) -> Files:
    def matrix(name: str) -> Any:
        return np.loadtxt(io.BytesIO(files[name]))

    def features(kind: str) -> bytes:
        stem = f"user_item_features/{kind}_features"
        frame = pd.DataFrame(matrix(f"{stem}.ascii"), columns=read_lines(files[f"{stem}_map.txt"]))
        return write_csv(frame.astype(int).reset_index(names=kind))

    frames = []
    for how, stars in (("chosen", matrix("train.ascii")), ("random", matrix("test.ascii"))):
        user, item = np.nonzero(stars)
        is_chosen = how == "chosen"
        propensity = matrix("propensities.ascii")[user, item] if is_chosen else np.mean(stars > 0)
        columns = {"how": how, "user": user, "item": item, "stars": stars[user, item].astype(int)}
        frames.append(pd.DataFrame(columns).assign(propensity=np.round(propensity, 6)))
    ratings = write_csv(pd.concat(frames))
    return {"ratings.csv": ratings, "users.csv": features("user"), "items.csv": features("item")}


def e2e_ratings(files: Files) -> Files:
    """A row for each of the five scores on a page, without the workers' ids and addresses."""
    pages, others = read_csv(files["quality.csv"]), read_csv(files["naturalness.csv"])
    number = pseudonyms([*pages["_worker_id"], *others["_worker_id"]])
    started, ended = pd.to_datetime(pages["_started_at"]), pd.to_datetime(pages["_created_at"])
    common = pd.DataFrame(
        {
            "judgement": ended.rank(method="first").astype(int) - 1,
            "screen": np.unique(pages["_unit_id"], return_inverse=True)[1],
            "rater": pages["_worker_id"].map(number),
            "page_seconds": (ended - started).dt.total_seconds().astype(int),
            "input": pages["mr_id"],
            "mr": pages["mr"],
        }
    )
    scores = pd.concat(
        common.assign(
            position=k, system=pages[f"sys{k}"], text=pages[f"ref{k}"], score=pages[f"quality{k}"]
        )
        for k in range(1, 6)
    )
    scores = scores.sort_values(["input", "screen", "judgement", "position"])
    return {"quality.csv": write_csv(scores)}


def _marked_errors(content: bytes) -> pd.DataFrame:
    errors = read_csv(content, sep="\t", quoting=csv.QUOTE_NONE, usecols=range(9))
    return errors.replace({"source": ERROR_MARKS, "target": ERROR_MARKS}, "", regex=True)


def mqm_ted(files: Files) -> Files:
    """Each sentence with the systems' translations and their published scores."""
    scores = read_csv(files["mqm_ted_ende.avg_seg_scores.tsv"], sep=r"\s+", na_values="None")
    texts = _marked_errors(files["mqm_ted_ende.tsv"]).drop_duplicates(["seg_id", "system"])
    frame = texts.merge(scores.dropna()).sort_values(["seg_id", "system"])
    frame = frame.assign(text=frame["target"], score=frame["mqm_avg_score"] + 0)  # not -0.0
    sentences = (
        {
            "id": int(segment),
            "doc": rows["doc"].iloc[0],
            "source": rows["source"].iloc[0],
            "candidates": rows[["system", "text", "rater", "score"]].to_dict("records"),
        }
        for segment, rows in frame.groupby("seg_id")
    )
    return {"ende.jsonl": write_jsonl(sentences, SPACED)}


def mqm_three_raters(files: Files) -> Files:
    """A row for each translation and rater, with the sum of the errors' weights."""
    (content,) = files.values()
    with tarfile.open(fileobj=io.BytesIO(content)) as archive:
        errors = _marked_errors(archive.extractfile(archive.next()).read())
    category = errors["category"]
    severity = errors["severity"].mask(category == "Source issue")  # not the translation's fault
    major, minor = severity == "Major", severity == "Minor"
    weights = np.select(
        [category == "Non-translation!", major, minor & (category == "Fluency/Punctuation"), minor],
        [25, 5, 0.1, 1],
    )
    errors = errors.assign(penalty=weights, major=major, minor=minor)
    frame = errors.groupby(["globalSegId", "system", "rater"], as_index=False).agg(
        doc=("doc", "first"),
        source=("source", "first"),
        text=("target", "first"),
        **{name: (name, "sum") for name in ("penalty", "major", "minor")},
    )
    frame = frame.assign(input=frame["globalSegId"], rater=frame["rater"].str.removeprefix("rater"))
    columns = ["input", "doc", "source", "system", "text", "rater", "penalty", "major", "minor"]
    return {"ende.csv": write_csv(frame[columns].round(1))}


def webnlg2020(files: Files) -> Files:
    """Each input's triples, with the systems' texts and every rater's scores."""
    candidates = defaultdict(list)
    for system in (name.split("/")[0] for name in files if name.endswith("/primary.en")):
        texts = read_lines(files[f"{system}/primary.en"])
        for line, raters in json.loads(files[f"{system}/primary.json"], parse_int=float).items():
            for scores in raters.values():
                scores.pop("feedback", None)
            text = texts[int(line) - 1].strip()
            if raters:
                candidates[int(line)].append({"system": system, "text": text, "ratings": raters})

    def triples(line: int) -> list[list[str]]:
        cells = list(map(html.unescape, re.findall("<td.*?>(.*)</td>", tables[str(line)])))
        return [cells[start : start + 3] for start in range(0, len(cells), 3)]

    tables = json.loads(files["tables_xml.json"])
    inputs = (
        {"id": line, "triples": triples(line), "candidates": texts}
        for line, texts in sorted(candidates.items())
    )
    return {"en.jsonl": write_jsonl(inputs, SPACED)}
