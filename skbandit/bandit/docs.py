"""The parts of the bandit estimators' docstrings that they have in common."""

from skbandit.engine.docs import filling_in

_SHARED = {
    "parameters": """\
init : fitted model, array or dict, default=None
    The weights to start from: a model's, matched by feature name and label; an array shaped like
    ``coef_``; or a dict from feature name, or (feature name, label), to weight. They predict until
    the ratings have shown that they depend on the output. A bandit model of the same class and
    ``objective`` hands over all that it has learned, and learning goes on from there.
prior : fitted estimator or callable, default=None
    Any model to start from, linear or not; this one learns a correction to its scores.
    ``prior(X)`` returns, for each row, a score for each class, token and label, candidate or edge.
    Its columns follow ``classes`` as you listed them, or else ``classes_``. ``clone`` keeps a
    prior fitted; a model file leaves it out.
learning_rate : float or "auto", default="auto"
    How far a rating moves the weights. For the default rule ``"auto"`` is 1, and a lower value
    holds the weights nearer to their start. For another objective it is the step size γ.
forgetting : float, default=0
    For a world that changes: the share of what was learned that fades with each rating. With 0,
    the default rule finds out by itself whether to forget; ``status_`` says what it has found.
memory_size : float or "auto", default="auto"
    The megabytes of past ratings, with their inputs, that are kept and learned from again.
    ``"auto"`` is 100, and 0 keeps no input. They are in pickles and in the private file of
    ``save``, but never in the model file.
random_state : int, RandomState or Generator, default=None
    Seeds shuffling and exploration.""",
    "more_parameters": """\
feedback_fn : str or callable, default="auto"
    Who rates the outputs if ``y`` is not a log: a named loss against the hidden ``y``, or
    ``feedback_fn(context, output)``, which returns a loss in [0, 1], or ``None`` for no answer.
    ``context`` is ``y[i]``, unwrapped if it is a key, or ``X[i]`` if ``y`` is ``None``.
preference_fn : callable, default=None
    In place of ``feedback_fn``: ``preference_fn(context, a, b)`` returns 1 if ``a`` is better,
    0 if ``b`` is, 0.5 for a tie, or ``None``.
loss_model : str or None, default="auto"
    The named loss that the ratings are expected to follow. The default rule begins with it, and
    changes to another if that fits better. ``"auto"`` takes the name of a named ``feedback_fn``,
    and otherwise, like ``None``, assumes nothing.
temperature : float, default=None
    Show outputs with p ∝ exp(score / T). T begins at this value, and is divided by ∛(epoch + 1).
    This replaces the default rule's own exploration, and a start then keeps its scale. The other
    objectives have T = 1 by default.
n_features : int, default=None
    Hash named features into this many columns. By default they get a vocabulary that grows.
max_iter : int, default=10
    The passes that ``fit`` makes.
max_rounds : int, default=None
    The questions that ``fit`` asks; it overrides ``max_iter``. 0 only sets the model up. A pair
    is one question, and validation is not counted.
early_stopping : bool, default=False
    Let ``fit`` keep the weights that did best on ``X_dev``, or else on held-out rows.
validation_fraction : float, default=0.1
    The share of rows that ``early_stopping`` holds out.
validation_interval : int, default=None
    The rounds between validations; by default one pass.
n_iter_no_change : int or None, default=5
    Stop after this many validations without improvement; ``None`` plays all rounds.
verbose : int, default=0
    Show a progress bar during ``fit``.
n_jobs : int, default=None
    The threads that ``predict`` uses.""",
    "paper": """\
objective : {"auto", "expected_loss", "pairwise", "cross_entropy"} or callable, default="auto"
    The default rule, or one of the three algorithms of Sokolov et al. (2016), which the parameters
    of this section are for. One that would have no effect is refused. Your own
    ``objective(round)`` returns a coefficient for each part, or ``None``, and gets the defaults
    of ``"expected_loss"``.
optimizer : {"auto", "sgd", "standardized_sgd", "adagrad", "dual_ascent"}, default="auto"
    ``"sgd"`` takes the paper's plain steps; the next two centre and scale the features. The
    default rule always takes ``"dual_ascent"``. Otherwise ``"auto"`` is ``"adagrad"``, or
    ``"standardized_sgd"`` for a tagger's ``"expected_loss"``.
schedule : {"constant", "invsqrt", "inverse"}, default="constant"
    The step size at step t: γ, γ / √t or γ / (1 + γ α t).
momentum : float, default=0
    The paper's μ, for ``"sgd"``. The momentum at step t is min(1 − 1 / (t / 2 + 2), μ).
alpha : float, default=0
    The paper's λ: every step multiplies the weights by 1 − γ α.
average : bool or "auto", default="auto"
    Predict with a running average of the weights. ``"auto"`` does so for the default rule, and
    for ``"adagrad"`` without ``forgetting``.
epoch_size : int, default=None
    The rounds in an epoch, for ``temperature``; by default the rows of ``fit``. Without either,
    the temperature stays as it is.
clip : float, None or "auto", default="auto"
    The paper's k, for ``"cross_entropy"``. ``"auto"`` is 0.01; 0 or ``None`` turns it off.
pair_loss : {"binary", "graded"}, default="binary"
    For ``"pairwise"``: a misordered pair costs 1, or the difference between its losses.
pair_sampling : {"independent", "opposite"}, default="independent"
    For ``"pairwise"``: the second output comes from the model too, or from the negated model, as
    the paper prints it. Sequences are learned far better with the first.""",
    "attributes": """\
feature_names_ : ndarray of str
    The name of each column of ``coef_``, if features have names and are not hashed.
n_features_in_ : int
    The number of features, if they came as matrices.
n_rounds_ : int
    The rounds played, answered or not.
n_iter_ : int
    The passes that ``fit`` began.
status_ : Status
    Whether the model is learning, and if not, why. ``print`` gives it in plain words.
history_ : dict of arrays
    The learning curve: at each of ``"rounds"``, the mean ``"loss"`` suffered just before, and
    the ``"validation_loss"``, NaN where it was not measured.
optimizer_ : str
    The optimizer that last learned, as ``optimizer`` names it.
learning_rate_ : float
    Its rate.""",
}

with_shared_docs = filling_in(_SHARED)
