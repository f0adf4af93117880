"""The learners of the experiment, and their settings."""

from typing import Any

from benchmarks.translation.systems import Setting
from skbandit import MERT, StructuredMIRA

MAX_PASSES = 60

# The steps are chosen on the dev set, as --tune does; the rest is the paper's Table 1.
SETTINGS: dict[str, dict[str, dict[str, Any]]] = {
    "nbest": {
        "full": {},
        "expected_loss": {"learning_rate": 1e-4},
        "pairwise": {"learning_rate": 3e-4, "pair_sampling": "opposite"},
        "cross_entropy": {
            "learning_rate": 1e-5,
            "schedule": "invsqrt",
            "momentum": 0.99,
            "alpha": 1e-4,
            "clip": None,
        },
        "default": {},
    },
    "lattices": {
        "full": {"C": 0.03},
        "expected_loss": {"learning_rate": 9e-4},
        "pairwise": {"learning_rate": 1e-3, "pair_sampling": "opposite"},
        "cross_entropy": {"learning_rate": 3e-5, "alpha": 1e-6, "clip": 5e-3},
        "default": {},
    },
}
TITLES = {
    "full": "in-domain, full information",
    "expected_loss": "Algorithm 1, expected loss",
    "pairwise": "Algorithm 2, pairwise",
    "cross_entropy": "Algorithm 3, cross-entropy",
    "default": "default rule",
}


def adapt(setting: Setting, learner: str, parameters: dict[str, Any], seed: int) -> Any:
    """Fit a learner on the news from the out-of-domain weights, stopping on the dev set."""
    parameters = dict(parameters, init=setting.out_of_domain, random_state=seed)
    (X, y), (X_dev, y_dev) = setting.data.train, setting.data.dev
    if learner == "full" and "C" not in parameters:
        return MERT(n_restarts=0, **parameters).fit(X, y)
    parameters |= {"early_stopping": True, "n_iter_no_change": None}
    if learner == "full":
        model = StructuredMIRA(max_iter=MAX_PASSES, **parameters)
    else:
        if learner != "default":
            parameters |= {"objective": learner, "optimizer": "sgd"}
        model = setting.bandit(max_iter=MAX_PASSES, **parameters)
    return model.fit(X, y, X_dev=X_dev, y_dev=y_dev)
