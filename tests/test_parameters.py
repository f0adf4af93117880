"""One parameter has one effect, and one that would have none is refused."""

import inspect
import re

import pytest
from toys import BANDITS, assert_same_weights, sentences

import skbandit
from skbandit import BanditCRF, logged_pairs

OBJECTIVES = ["auto", "expected_loss", "pairwise", "cross_entropy"]
PAIRS = {"objective": "pairwise"}


@pytest.mark.parametrize("name", BANDITS)
@pytest.mark.parametrize("objective", OBJECTIVES)
def test_passing_back_what_is_reported_changes_nothing(name, objective):
    kind, data, *_ = BANDITS[name]
    settings = {"objective": objective, "max_iter": 2, "random_state": 0}
    default = kind(**settings).fit(*data())
    for parameter in ("optimizer", "learning_rate"):
        named = kind(**{parameter: getattr(default, f"{parameter}_")}, **settings)
        assert_same_weights(named.fit(*data()), default)


@pytest.mark.parametrize(
    ("objective", "name"),
    list(zip(OBJECTIVES, ["dual_ascent", "standardized_sgd", "adagrad", "adagrad"], strict=True)),
)
def test_the_optimizer_follows_the_objective_alone(objective, name):
    steps = [] if objective == "auto" else [{"schedule": "invsqrt"}, {"alpha": 0.01}]
    for settings in [{}, {"learning_rate": 0.01}, *steps]:
        model = BanditCRF(objective=objective, max_iter=1, **settings)
        assert model.fit(*sentences(4)).optimizer_ == name


@pytest.mark.parametrize("optimizer", ["sgd", "standardized_sgd", "adagrad"])
def test_pairs_are_drawn_alike_under_every_optimizer(optimizer):
    model = skbandit.BanditClassifier(
        optimizer=optimizer, classes=[0, 1], init=[[0], [50]], **PAIRS
    )
    assert [list(side) for side in model.sample_pairs([[1]] * 9)] == [[1] * 9] * 2


@pytest.mark.parametrize(
    ("settings", "need"),
    [
        ({"optimizer": "adagrad"}, "another objective"),
        ({"momentum": 0.9}, "another objective"),
        ({"alpha": 0.1}, "another objective"),
        ({"schedule": "invsqrt"}, "another objective"),
        ({"average": False}, "another objective"),
        ({"clip": 0.1}, "objective='cross_entropy'"),
        ({"pair_loss": "graded"}, "objective='pairwise'"),
        ({"pair_sampling": "opposite"}, "objective='pairwise'"),
        ({"epoch_size": 5}, "a temperature"),
        (PAIRS | {"loss_model": "hamming"}, "the default rule"),
        (PAIRS | {"memory_size": 5}, "the default rule"),
        (PAIRS | {"optimizer": "dual_ascent"}, "the default rule"),
        (PAIRS | {"momentum": 0.9}, "optimizer='sgd'"),
        (PAIRS | {"schedule": "inverse"}, "an alpha"),
        (PAIRS | {"optimizer": "sgd", "forgetting": 0.1}, "optimizer='adagrad'"),
        (PAIRS | {"forgetting": 0.1, "average": True}, "forgetting=0"),
        (PAIRS | {"optimizer": "sgd", "momentum": 0.9, "average": True}, "momentum=0"),
    ],
    ids=str,
)
def test_a_setting_that_would_be_ignored_is_refused(settings, need):
    name, model = list(settings)[-1], BanditCRF(**settings)
    with pytest.raises(ValueError, match=re.escape(f"{name}={settings[name]!r} needs {need}")):
        model.fit(*sentences(4))
    assert not hasattr(model, "coef_")


def test_a_loss_model_may_wait_for_ratings_while_choices_come():
    model = skbandit.BanditClassifier(classes=[0, 1], loss_model="zero_one")
    with pytest.warns(UserWarning, match="loss_model is ignored by A-or-B choices"):
        model.partial_fit([[1.0]], logged_pairs([0], [1], [1]))


@pytest.mark.parametrize("name", BANDITS)
def test_the_docstring_has_each_parameter_once_and_the_papers_last(name):
    kind = BANDITS[name][0]
    parts = re.split(r"\n(?:Other Parameters|Attributes)\n", kind.__doc__)
    product, paper = (re.findall(r"^(\w+) : ", part, re.MULTILINE) for part in parts[:2])
    assert sorted(product + paper) == sorted(inspect.signature(kind).parameters)
    assert {"objective", "optimizer", "momentum"} <= set(paper)
