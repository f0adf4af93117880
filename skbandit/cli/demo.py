"""``skbandit demo``: a ticket router that serves, learns from simulated stars, and reports."""

import argparse
import itertools
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from skbandit import BanditClassifier, tabular_pipeline
from skbandit.feedback import SimulatedRater

_PROBLEMS = {
    "accounts": ["cannot log in", "reset my password", "change my email", "close the account"],
    "billing": ["charged twice", "wrong invoice", "refund is late", "card was declined"],
    "delivery": ["parcel never came", "box arrived damaged", "track my order", "wrong address"],
    "sales": ["need a quote", "more seats", "renew the contract", "volume discount"],
    "support": ["app crashes", "sync is slow", "export fails", "blank page"],
}
_OPENINGS = ["", "Help: ", "Urgent: ", "Hello, ", "Again: "]
# Customers who spend less have no sales contact, so the text alone does not tell the team.
_LEAST_SPEND_FOR_SALES = 300
_RATERS = ["rater 1", "rater 2", "rater 3"]
_N_UNSEEN, _BATCH_SIZE = 500, 50
# Above the default, so that a short run has enough ratings to draw the first model's line.
_HOLDOUT = 0.25
_MARKS = (50, 100, 200, 400, 800, 1600)
_BAR_WIDTH = 40


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=0, help="for the data and the exploration")


def run(args: argparse.Namespace) -> None:
    from skbandit.serving import Service

    rng = np.random.default_rng(args.seed)
    past_tickets, _ = _make_tickets(_N_UNSEEN, rng)
    print("A service routes support tickets to five teams. It never sees the right team, only")
    print("one to five stars for its choice. The tickets and the ratings are simulated.\n")
    print(f"{'subject':<30}{'plan':<12}spend")
    for ticket in past_tickets[:3]:
        print(f"{ticket['subject']:<30}{ticket['plan']:<12}{ticket['spend'] or ''}")

    model = BanditClassifier(classes=list(_PROBLEMS), random_state=args.seed)
    router = tabular_pipeline(model, past_tickets)
    settings = {"reward_range": (1, 5), "wait": 0, "holdout": _HOLDOUT, "random_state": args.seed}
    with (
        tempfile.TemporaryDirectory() as folder,
        Service(Path(folder, "demo.db"), router, **settings) as service,
    ):
        _serve_and_learn(service, rng)
        report = service.report()
    print(f"\n{report}\n")
    page = _write_new_page(report.to_html("Demo: simulated tickets and ratings"))
    print(f"Open the report in a browser: {page}")


def _make_tickets(n: int, rng: np.random.Generator) -> tuple[list[dict[str, Any]], list[str]]:
    """Rows of a raw table, with text, a category and a number with gaps, and their right teams."""
    tickets, teams = [], []
    for team in rng.choice(list(_PROBLEMS), n).tolist():
        spend = round(rng.uniform(1, 1000), 2)
        tickets.append(
            {
                "subject": str(rng.choice(_OPENINGS) + rng.choice(_PROBLEMS[team])),
                "plan": str(rng.choice(["free", "pro", "business"])),
                "spend": spend if rng.random() > 0.05 else None,
            }
        )
        teams.append("support" if team == "sales" and spend < _LEAST_SPEND_FOR_SALES else team)
    return tickets, teams


def _serve_and_learn(service: Any, rng: np.random.Generator) -> None:
    unseen, unseen_teams = _make_tickets(_N_UNSEEN, rng)
    crowd = SimulatedRater(n_raters=len(_RATERS), noise=0.25, stars=5, random_state=rng)
    print("\ntickets served  unseen tickets that would go to the wrong team")
    for served in range(_BATCH_SIZE, _MARKS[-1] + 1, _BATCH_SIZE):
        ids = range(served - _BATCH_SIZE, served)
        tickets, teams = _make_tickets(_BATCH_SIZE, rng)
        chosen = [decision.output for decision in service.decide_many(ids, tickets)]
        for ticket_id, loss, rater in zip(ids, *crowd.rate(teams, chosen), strict=True):
            service.rate(ticket_id, reward=5 - 4 * loss, rater=_RATERS[rater])
        service.learn()
        if served in _MARKS:
            error = 1 - service.load().score(unseen, unseen_teams)
            print(f"{served:>14,}  {error:>5.1%}  {'#' * round(error * _BAR_WIDTH)}", flush=True)


def _write_new_page(html: str) -> Path:
    """Write to the current folder, under the first name that no file has."""
    path, numbers = Path("skbandit-demo.html"), itertools.count(2)
    while True:
        try:
            with path.open("x", encoding="utf-8") as file:
                file.write(html)
            return path.absolute()
        except FileExistsError:
            path = Path(f"skbandit-demo-{next(numbers)}.html")
