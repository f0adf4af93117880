"""The paper's three objectives, with named losses and nothing else set.

python -m benchmarks.objectives
"""

from typing import Any

from benchmarks.trials import NOUN_PHRASES, OCR, R8, SEEDS, SWAHILI, Problem, heading, row, spread

OBJECTIVES = ("expected_loss", "pairwise", "cross_entropy")
ROUNDS = {NOUN_PHRASES: 500_000, OCR: 1_000_000, R8: 50_000, SWAHILI: 100_000}


def figure(problem: Problem, **parameters: Any) -> float:
    model = problem.make(feedback_fn=problem.measure, **parameters)
    return problem.figure(model.fit(*problem.splits.train))


def main() -> None:
    heading("Test F1, error or BLEU", "data", "rounds", "start", *OBJECTIVES)
    for problem, rounds in ROUNDS.items():
        cells = [
            spread(
                figure(problem, objective=name, max_rounds=rounds, random_state=s) for s in SEEDS
            )
            for name in OBJECTIVES
        ]
        row(problem.loader, rounds, f"{figure(problem, max_rounds=0):.4f}", *cells)


if __name__ == "__main__":
    main()
