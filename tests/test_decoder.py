import pickle
import random
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from random_graphs import edge_counts, random_forest
from scipy.special import softmax
from sklearn.model_selection import GridSearchCV

from skbandit import BanditCRF, BanditDecoder, BanditReranker, Hypergraph, logged, logged_pairs
from skbandit.feedback.measures import count_errors
from skbandit.tasks.hypergraph import HypergraphTask

LEXICON = {"chat": "cat", "chien": "dog", "le": "the", "voit": "sees", "un": "a"}
# Two derivations spell "a b".
AMBIGUOUS = Hypergraph.from_arcs(
    [(0, 1, "a", {"f": 1}), (1, 2, "b"), (0, 2, "a b", {"g": 1}), (0, 2, "c", {"h": 1})]
)


def translations(n, seed=0):
    rng = random.Random(seed)
    sentences = [rng.choices(list(LEXICON), k=rng.randint(2, 5)) for _ in range(n)]
    X = [
        Hypergraph.from_arcs(
            (t, t + 1, english, {f"{french}>{english}": 1})
            for t, french in enumerate(sentence)
            for english in LEXICON.values()
        )
        for sentence in sentences
    ]
    return X, [[LEXICON[word] for word in sentence] for sentence in sentences]


def loss_of(name, reference, words):
    measure, counts = count_errors(name, [reference], [words])
    return float(measure.losses(counts)[0])


@pytest.fixture(scope="module")
def data():
    return translations(100)


@pytest.mark.parametrize("objective", ["auto", "expected_loss", "pairwise", "cross_entropy"])
def test_every_objective_learns(data, objective):
    decoder = BanditDecoder(objective=objective, max_rounds=20_000, random_state=0).fit(*data)
    assert decoder.score(*translations(30, seed=1)) > 0.9


@pytest.mark.parametrize("name", ["bleu", "word_error"])
def test_a_named_loss_tells_no_more_than_a_callable(name):
    X = [random_forest(seed)[0] for seed in range(20)]
    y = [["a b a unseen", "b b"]] * 20
    settings = {"loss_model": None, "max_rounds": 200, "random_state": 0}
    named = BanditDecoder(feedback_fn=name, **settings).fit(X, y)
    called = BanditDecoder(feedback_fn=lambda *pair: loss_of(name, *pair), **settings).fit(X, y)
    assert named.coef_.all()
    assert_array_equal(named.coef_, called.coef_)


def test_the_expected_update_is_the_gradient_of_the_expected_loss():
    graph, derivations = random_forest(5)
    features = edge_counts(graph, derivations) @ graph.features
    losses = np.array([loss_of("word_error", "a b b a", words) for _, words in derivations])
    weights = np.array([0.3, -0.2, 0.1])
    update = np.zeros(3)
    for (edges, words), prob, loss in zip(
        derivations, softmax(features @ weights), losses, strict=True
    ):
        decoder = BanditDecoder(objective="expected_loss", optimizer="sgd", init=weights)
        decoder.set_params(learning_rate=1.0)
        decoder.partial_fit([graph], logged([words], loss=[loss], prob=[prob], index=[edges]))
        update += prob * (decoder.coef_ - weights)
    slopes = [
        (softmax(features @ (weights + h)) - softmax(features @ (weights - h))) @ losses / 2e-6
        for h in 1e-6 * np.eye(3)
    ]
    assert np.abs(slopes).min() > 1e-4
    assert_allclose(-update, slopes, rtol=1e-5)


def test_a_chain_written_as_a_lattice_has_the_chains_marginals():
    rng = np.random.default_rng(0)
    tokens, labels = rng.normal(size=(5, 2)), [0, 1, 2]
    crf = BanditCRF(max_rounds=50, random_state=0).fit([tokens], [[0, 2, 1, 1, 0]])
    emissions = tokens @ crf.coef_.T + crf.intercept_
    emissions[0] += crf.start_
    emissions[-1] += crf.stop_
    arcs = [("start", (0, k), "", [emissions[0, k]]) for k in labels]
    for t, j, k in product(range(1, 5), labels, labels):
        arcs.append(((t - 1, j), (t, k), "", [crf.transitions_[j, k] + emissions[t, k]]))
    lattice = Hypergraph.from_arcs([*arcs, *(((4, k), "goal") for k in labels)])
    marginals = np.zeros((5, 3))
    for arc, marginal in zip(arcs, lattice.marginals([1]), strict=False):
        marginals[arc[1]] += marginal
    expected = [list(token.values()) for token in crf.predict_marginals_single(tokens)]
    assert_allclose(marginals, expected)


def test_learning_from_a_log_of_its_own_samples(data):
    X, y = data
    decoder = BanditDecoder(random_state=0)
    for _ in range(30):
        outputs, log_prob, index = decoder.sample(X, return_index=True)
        losses = [loss_of("word_error", *pair) for pair in zip(y, outputs, strict=True)]
        decoder.partial_fit(X, logged(outputs, loss=losses, log_prob=log_prob, index=index))
    assert decoder.predict(X) == y


def test_learning_from_pairs(data):
    X, y = data
    decoder = BanditDecoder(random_state=0)
    for _ in range(15):
        a, b = decoder.sample_pairs(X)
        assert all(map(list.__ne__, a, b))
        gaps = [
            loss_of("word_error", right, second) - loss_of("word_error", right, first)
            for right, first, second in zip(y, a, b, strict=True)
        ]
        decoder.partial_fit(X, logged_pairs(a, b, (np.sign(gaps) + 1) / 2))
    assert decoder.predict(X) == y


def test_pairs_differ_in_their_words():
    decoder = BanditDecoder(init={"h": -500}, random_state=0)
    for pair in zip(*decoder.sample_pairs([AMBIGUOUS] * 10), strict=True):
        assert sorted(pair) == [["a", "b"], ["c"]]


def test_a_logged_decision_keeps_its_derivation():
    def learn(output, index=None):
        decoder = BanditDecoder(objective="expected_loss", optimizer="sgd", learning_rate=3.0)
        return decoder.partial_fit([AMBIGUOUS], logged([output], loss=[1], index=[index])).coef_

    assert_allclose(learn("a b", [1, 0]), [-2, 1, 1])
    assert_allclose(learn(["a", "b"], np.array([2])), [1, -2, 1])
    assert_allclose(learn("c"), [1, 1, -2])
    for output, index, message in [
        ("a b", None, "several derivations spell"),
        ("b", None, "no derivation spells"),
        ("c", [2], "the index spells"),
        ("a b", [0, 1], "not a derivation"),
        ("c", 3, "not a derivation"),
        (7, None, "a string or a list of words"),
    ]:
        with pytest.raises((ValueError, TypeError), match=f"Row 0.*{message}"):
            learn(output, index)


@pytest.mark.parametrize("correction", ["c", "c , they said"])
def test_a_correction_need_not_be_in_the_graph(correction):
    decoder = BanditDecoder(max_rounds=0).fit([AMBIGUOUS])
    assert decoder.predict([AMBIGUOUS]) == [["a", "b"]]
    decoder.partial_fit([AMBIGUOUS], logged(["a b"], index=[[2]], correction=[correction]))
    assert decoder.predict([AMBIGUOUS]) == [["c"]]


def test_empty_lattices_decode_to_no_words(data):
    for X in (data[0][:3], [random_forest(0)[0]] * 3):
        decoder = BanditDecoder(max_iter=2).fit([Hypergraph([]), *X], ["", "a", "the b", "a"])
        assert decoder.predict([Hypergraph([])]) == [[]]
        outputs, log_prob = decoder.sample([Hypergraph([])])
        assert (outputs, log_prob.tolist()) == ([[]], [0])


def test_what_a_fitted_decoder_tells():
    decoder = BanditDecoder(init={"f": np.log(2), "h": -1000}, max_rounds=0).fit([AMBIGUOUS])
    assert_allclose(decoder.decision_function([AMBIGUOUS])[0], [np.log(2), 0, 0, -1000])
    assert_allclose(decoder.predict_marginals([AMBIGUOUS])[0], [2 / 3, 2 / 3, 1 / 3, 0])
    assert decoder.predict_nbest([AMBIGUOUS]) == [[(["a", "b"], np.log(2)), (["c"], -1000)]]
    lists = decoder.predict_candidates([AMBIGUOUS])
    reranker = BanditReranker(init=decoder, max_rounds=0).fit(lists)
    assert reranker.predict(lists) == ["a b"]
    assert_allclose(reranker.decision_function(lists)[0], [np.log(2), -1000])


def test_search_hashing_and_pickling(data):
    search = GridSearchCV(
        BanditDecoder(n_features=512, random_state=0), {"max_iter": [1, 40]}, cv=2
    )
    assert search.fit(*data).best_params_ == {"max_iter": 40}
    assert pickle.loads(pickle.dumps(search)).predict(data[0]) == search.predict(data[0])


def test_bad_input():
    with pytest.raises(ValueError, match="list of Hypergraphs"):
        BanditDecoder().fit(AMBIGUOUS, ["c"])
    with pytest.raises(TypeError, match="Row 1 of X must be a Hypergraph"):
        BanditDecoder().fit([AMBIGUOUS, [(0, 1, "a")]], ["c", "a"])


@pytest.mark.parametrize("name", ["bleu", "word_error"])
def test_the_oracle_spells_a_reference_that_the_lattice_holds(data, name):
    X, y = [*data[0], Hypergraph([])], [*data[1], []]
    task = HypergraphTask()
    batch = task.encode(X, None)
    _, oracles = task.edge_losses(batch, y, name)
    assert task.decode_all(batch, oracles) == y


def test_edge_losses_count_the_ngrams_that_miss():
    arcs = [(0, 1, "a b"), (1, 2, "c"), (1, 2, "a"), (1, 2, "x"), (2, 3, "d")]
    task = HypergraphTask()
    batch = task.encode([Hypergraph.from_arcs(arcs)], None)
    n_words, misses = task.judge("bleu", batch, ["a b c d"]).ngram_misses(0, 4)
    assert_allclose(n_words, [2, 1, 1, 1, 1])
    assert_allclose(misses, [0, 0, 0.75, 1, 0])


@pytest.mark.parametrize("seed", range(10))
def test_the_oracle_has_the_least_of_the_users_loss(seed):
    graph, derivations = random_forest(seed)
    task = HypergraphTask()
    batch = task.encode([graph], None)
    losses, oracles = task.edge_losses(batch, [2], lambda k, graph: graph.features.toarray()[:, k])
    assert losses[oracles[0]].sum() == pytest.approx(min(edge_counts(graph, derivations) @ losses))
    with pytest.raises(ValueError, match="Row 0: the loss must give a finite number for each"):
        task.edge_losses(batch, [2], lambda k, graph: 0.5)
