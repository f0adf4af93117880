import csv
import json
import random
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone

import skbandit
from skbandit.cli import main
from skbandit.features import TokenFeatures
from skbandit.io import read_conll

NOUNS, VERBS = ["dog", "cat", "fox"], ["runs", "sleeps"]
TEAMS = {"refund": "billing", "crash": "support"}
LOG = "--output-column team --reward-column stars --range 1 5 --prob-column prob --text body"


def write(name, lines):
    Path(name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = random.Random(0)
    pairs = [(noun, verb) for noun in NOUNS for verb in VERBS] * 3
    write("train.conll", [f"the D B-NP\n{noun} N I-NP\n{verb} V O\n" for noun, verb in pairs])
    write("new.conll", ["the D", "fox N", "runs V"])

    good, bad = "a b c d e", "e d c b x"
    entries = [(bad, -2), (good, -1)]
    write(
        "lists.nbest",
        [f"{i} ||| {text} ||| LM= {lm} ||| 0" for i in range(12) for text, lm in entries],
    )
    write("refs.txt", [good] * 12)

    rows = []
    for _ in range(800):
        word, team = rng.choice(list(TEAMS)), rng.choice(list(TEAMS.values()))
        rows.append(f"A {word}!,{rng.choice(['7', 'x'])},{team},{1 + 4 * (TEAMS[word] == team)},.5")
    write("log.csv", ["Body,Plan,Team,Stars,Prob", *rows[:400]])
    write("later.csv", ["Body,Plan,Team,Stars,Prob", *rows[400:]])


@pytest.fixture
def run(capsys):
    def run(command):
        status = main(command.split())
        printed = capsys.readouterr()
        assert status == 0, printed.err
        return printed.out

    return run


def table(printed):
    return [line.split("\t") for line in printed.splitlines()]


@pytest.mark.parametrize("learner", ["bandit", "likelihood", "svm", "perceptron", "mira"])
def test_conll_from_training_to_tagging(run, learner):
    rounds = "--rounds 1000" if learner == "bandit" else ""
    run(f"train train.conll -o m --learner {learner} {rounds}")
    assert table(run("evaluate m train.conll")) == [["F1", "1.0000", "m"]]
    assert run("predict m new.conll").split("\n")[:3] == ["the D B-NP", "fox N I-NP", "runs V O"]
    assert run("predict m train.conll").startswith("the D B-NP B-NP\ndog N I-NP I-NP\n")
    assert {label for label, _, _ in table(run("features m -k 2"))} >= {"I-NP", "O"}


def test_chunks_are_constrained_only_if_the_training_labels_are(run):
    write("iob1.conll", ["the I-NP", "dog I-NP", "it B-NP", "runs O"])
    for name, constraints in {"train.conll": "bio", "iob1.conll": None}.items():
        run(f"train {name} -o m --rounds 1")
        assert skbandit.load("m").constraints == constraints


def test_the_model_remembers_its_columns(run):
    run("train train.conll -o m --learner likelihood --label-column 1 --features 0")
    write("words.txt", ["the", "cat"])
    assert run("predict m words.txt").split() == ["the", "D", "cat", "N"]
    assert table(run("evaluate m train.conll")) == [["token error", "0.0000", "m"]]
    assert not any(name.startswith("column") for name in skbandit.load("m").feature_names_)


def test_a_dev_set_gives_a_curve_and_a_picture(run):
    header, *rows = table(run("train train.conll -o m --dev train.conll --rounds 600 --plot c.png"))
    assert header == ["rounds", "loss", "validation_loss"]
    assert (rows[0][0], rows[-1][0]) == ("0", "600")
    assert float(rows[0][2]) > float(rows[-1][2]) == 0
    assert Path("c.png").read_bytes().startswith(b"\x89PNG")


def test_the_curve_averages_all_rounds(run):
    rows = table(run("train train.conll -o m --rounds 500"))[1:]
    rounds, losses = np.array(rows, dtype=float).T
    X, y = read_conll("train.conll")
    twin = clone(skbandit.load("m")).fit(TokenFeatures().transform(X), y).history_
    total = twin["loss"] @ np.diff(twin["rounds"], prepend=0)
    assert losses @ np.diff(rounds, prepend=0) == pytest.approx(total, abs=0.05)


def test_two_models_are_compared(run):
    run("train train.conll -o good --learner likelihood --set order=2")
    run("train train.conll -o untrained --rounds 0")
    run("train train.conll -o copy --rounds 0 --init good")
    assert float(table(run("evaluate good train.conll --against untrained"))[2][1]) < 0.01
    assert float(table(run("evaluate good train.conll --against copy"))[2][1]) == 1


@pytest.mark.parametrize("learner", ["bandit", "mert"])
def test_nbest_lists_are_compared_with_their_first_entries(run, learner):
    write("weights", ["LM -0.1"])
    # To a bandit, these weights would make the ratings look reversed.
    start = "--init weights" * (learner == "mert")
    run(f"train lists.nbest --references refs.txt {start} -o m --learner {learner}")
    assert run("predict m lists.nbest") == "a b c d e\n" * 12
    ours, first, test = table(run("evaluate m lists.nbest --references refs.txt"))
    assert float(ours[1]) == 1 and float(first[1]) < 0.1 and float(test[1]) < 0.01


def test_a_log_of_ratings(run):
    run(f"train log.csv -o m {LOG}")
    write("new.csv", ["id,plan,body", "1,7,Refund please", "2,,another crash"])
    assert run("predict m new.csv").split() == ["billing", "support"]
    report = {row[0]: row[1] for row in table(run("evaluate m later.csv"))}
    assert float(report["loss"]) == 0
    assert report["verdict"] == "better than whatever made the log"
    assert "not told apart" in run("evaluate m later.csv --against m")
    assert main(["evaluate", "m", "log.csv"]) == 1


@pytest.mark.parametrize("name", ["users.csv", "users.jsonl"])
def test_groups_widen_the_interval_of_a_log(run, capsys, name):
    run(f"train log.csv -o m {LOG}")
    rng, rows = random.Random(0), []
    for user in range(40):
        rating = {"body": "refund", "plan": "x", "team": "billing", "stars": rng.choice([1, 5])}
        rows += [rating | {"prob": 0.99, "user id": 10**18 + user, "gap": user or None}] * 10
    lines = [
        ";".join(map(str, cells)).replace("None", "")
        for cells in (rows[0], *map(dict.values, rows))
    ]
    lines[50:50] = ["", ";" * 6]
    write(name, lines if name.endswith(".csv") else map(json.dumps, rows))

    X = [{"body": ["refund"], "plan": "x"}] * 400
    losses = [row["stars"] == 1 for row in rows]
    log = skbandit.logged(["billing"] * 400, loss=losses, prob=[0.99] * 400)
    for flag, groups in {"": None, "--groups User_ID": np.arange(400) // 10}.items():
        interval = skbandit.evaluate(skbandit.load("m"), X, log, groups=groups).interval
        assert "{:.4f} to {:.4f}".format(*interval) in run(f"evaluate m {name} {flag}")
    for column, message in {"gap": "Row 0 has no group", "visitor": "'visitor'"}.items():
        assert main(["evaluate", "m", name, "--groups", column]) == 1
        assert message in capsys.readouterr().err


def test_groups_come_from_the_table_of_ratings(run, capsys):
    run("train train.conll -o m --set temperature=1")
    header, *rows = run("sample m train.conll").splitlines()
    column = header.split(",").index("reward")
    rated = [[*cells[:column], "1", *cells[column + 1 :]] for cells in csv.reader(rows)]
    for name, copies in {"once.csv": 1, "thrice.csv": 3}.items():
        with open(name, "w", newline="", encoding="utf-8") as stream:
            csv.writer(stream).writerows([header.split(","), *rated * copies])
    once = run("evaluate m train.conll --ratings once.csv")
    thrice = run("evaluate m train.conll --ratings thrice.csv --groups item")
    assert table(thrice)[0] == table(once)[0]
    assert main(["evaluate", "m", "train.conll", "--groups", "item"]) == 1
    assert "applies to a log" in capsys.readouterr().err


def test_a_taggers_log(run):
    rng, lines = random.Random(0), []
    for _ in range(200):
        tags = rng.choices("DN", k=2)
        loss = ((tags[0] != "D") + (tags[1] != "N")) / 2
        lines.append(json.dumps({"words": ["the", "dog"], "tags": tags, "loss": loss, "p": 0.25}))
    write("log.jsonl", lines)
    run("train log.jsonl -o m --output-column tags --loss-column loss --prob-column p")
    write("new.jsonl", ['{"words": ["the", "dog"]}'])
    assert json.loads(run("predict m new.jsonl")) == ["D", "N"]


@pytest.mark.parametrize(
    ("name", "text", "options", "expected"),
    [
        ("a.crfsuite", "X\tu\nY\tv\n", "", "X\nY\n\n"),
        ("a.conllu", "1\tGo\t_\tV\t_\t_\t_\t_\t_\t_\n2\t!\t_\tP\t_\t_\t_\t_\t_\t_\n", "", None),
        ("a.svm", "0 qid:{i} 1:1\n2 qid:{i} 2:1", "--range 0 2", "1\n"),
        ("a.vw", "1:1:0.5 | u\n2:0:0.5 | u", "", "2\n2\n"),
        ("a.adf", "0:1:0.5 | u\n| v\n\n| u\n0:0:0.5 | v\n", "", "1\n1\n"),
        ("a.plf", "((('no',-1,1),('yes',-2,1),),)", "--references yes --loss word_error", "yes\n"),
    ],
)
def test_other_formats(run, name, text, options, expected):
    write(name, [text.format(i=i) for i in range(60)])
    write("yes", ["yes"] * 60)
    run(f"train {name} -o m {options}")
    assert (expected or text) in run(f"predict m {name}")
    write(name, [text.format(i=i).replace(":0.5 ", ":0.4 ").replace("u", "u w") for i in range(60)])
    assert run(f"evaluate m {name} --against m {options}")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train missing.conll -o m", "missing.conll: No such file"),
        ("train refs.txt -o m", "--format"),
        ("train short.conll -o m", "short.conll, line 2"),
        ("train empty.conll -o m", "empty.conll"),
        ("train train.conll -o m --rounds -1", "max_rounds"),
        ("train train.conll -o m --set colour=red", "no parameter 'colour'"),
        ("train train.conll -o m --set order=3", "order"),
        ("train train.conll -o m --loss bleu", "bleu"),
        ("train train.conll -o m --label-column 5", "columns 0 to 2"),
        ("train train.conll -o m --features 0 2", "other columns as features"),
        ("train train.conll -o m --text body", "--text does not apply"),
        ("train train.conll -o m --plot curve.doc", "--plot"),
        ("train train.conll -o m --plot nowhere/curve.png", "Cannot write"),
        ("train train.conll -o m --learner svm --rounds 5", "--rounds needs"),
        ("train train.conll -o m --dev new.conll", "has 2 columns"),
        ("train train.conll -o train.conll", "is no model file"),
        ("train lists.nbest -o m", "needs reference texts"),
        ("train lists.nbest -o m --references new.conll", "12 sentences, but new.conll has 3"),
        ("train lists.nbest -o m --references refs.txt --init m", "structure 'chain'"),
        ("train log.csv -o m", "--output-column"),
        (f"train log.csv -o m {LOG} --range 0 1", "outside --range 0.0 1.0"),
        (f"train log.csv -o m {LOG} --learner svm", "which a log lacks"),
        (f"train log.csv -o m {LOG} --plot curve.png", "needs a second log"),
        ("predict train.conll new.conll", "train.conll"),
        ("predict m lists.nbest", "structure 'chain'"),
        ("evaluate m new.conll", "has 2 columns"),
        ("evaluate m train.conll --loss bleu", "--loss must be one of"),
        ("features m -k 0", "k must be"),
    ],
)
def test_a_mistake_gets_one_line_and_harms_no_file(run, capsys, command, message):
    run("train train.conll -o m --rounds 10")
    write("short.conll", ["the D B-NP", "dog I-NP"])
    write("empty.conll", [])
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert main(command.split()) == 1
    printed = capsys.readouterr()
    (line,) = printed.err.splitlines()
    assert line.startswith("skbandit: error: ") and message in line and not printed.out
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("command", ["", "teach", "train a.conll", "train a -o m --set order"])
def test_wrong_usage_gets_one_line(capsys, command):
    with pytest.raises(SystemExit) as stop:
        main(command.split())
    assert stop.value.code == 2 and len(capsys.readouterr().err.splitlines()) == 1


def test_an_interrupted_training_keeps_the_old_model(run, monkeypatch):
    def interrupt(*args, **kwargs):
        raise KeyboardInterrupt

    run("train train.conll -o m --rounds 10")
    before = Path("m").read_bytes()
    monkeypatch.setattr(skbandit.BanditCRF, "fit", interrupt)
    assert main(["train", "train.conll", "-o", "m"]) == 130
    assert Path("m").read_bytes() == before
