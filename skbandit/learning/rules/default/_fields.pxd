"""What the compiled rounds and the reviews in Python both read. Every field is a double."""

cdef enum:
    # The models that foretell a rating: the answer model, then a reward model for each memory span.
    ANSWER = 0
    N_SPANS = 3
    N_MODELS = 4
    # The loss models that an answer model may choose from.
    MOST_MODELS = 8
    # A rater may use the whole range of losses, or only its best three, two or one quarters.
    N_RANGES = 4
    N_BINS = 21


cdef struct Noise:
    # How a rating comes from a loss: offset + slope · loss, with a spread, or else it is a lapse.
    double offset, slope, spread, lapse
    double count
    # Running means over ratings that were no lapse, of 1, the loss l, the rating r and products.
    double sincere, l, r, ll, lr, rr
    # How often each rating occurs, which is how a lapse is distributed.
    double shares[N_BINS]


cdef struct RaterModel:
    Noise noise
    double loss_model, range
    # Of right and of wrong tokens: how many were seen lately, and the share left unmarked.
    double n_tokens[2]
    double unmarked[2]
    # Of choices: their number; the odds of a tie between equal outputs, and the share of ties; and
    # the share of the other choices that are mistaken.
    double n_choices, tie_odds, ties, mistakes


cdef struct Drift:
    # How far ratings have moved a logarithm, and AdaGrad's sum of squares. As an array, since NumPy
    # would take a struct of two doubles for a complex number.
    double now
    double squares[1]


cdef struct AnswerFields:
    RaterModel rater_model
    # The factor that the start has been multiplied by, and the logarithm of the one it should be.
    double start_scale, log_scale, n_calibrated
    Drift scale, variance
    # The ratings that it has learned from, and their number when the weights were last summed anew.
    double count, rebuilt
    # Since the last review: the ratings that each loss model and range was scored on, and the sums.
    double n_scored
    double log_densities[MOST_MODELS * N_RANGES]


cdef struct RewardFields:
    # The span whose weights are in the table, and the weight of the start's score beside them.
    double span, start_coef
    # The variance of the noise, and the nats of score for which a reward of 1 stands.
    double noise, unit
    # Since the last solve.
    double n_observations, summed_weight
    # One more than the last column seen. Those past the head are the tail: its mean number of
    # entries in an observation, and the prior variance that they have together.
    double n_columns, n_tail_rows, tail_entries, tail_variance
    # The most columns that the head may have; whether one has appeared, or outgrown its prior.
    double widest_head, has_news
    double needs_origin


cdef struct Learner:
    # All that a fresh learner starts afresh.
    double n_ratings, is_warm
    # What a prior's scores are multiplied by in the start.
    double start_weight
    # The model that predicts, and the share of the ratings that the others learn from.
    double leader, effort
    # The policy's numbers; see _policy.pyx.
    double sharpness, optimism, log_floor, has_doubts
    double replays_due
    AnswerFields answer
    RewardFields reward


cdef struct Person:
    # Sums over a rater's ratings r and their forecasts f.
    double key, count, f, r, ff, fr, rr


cdef struct Stream:
    # All that outlasts a learner.
    double n_ratings
    # The entries in the journal, and the number at which they are reviewed, and the share of plain
    # ratings that get one.
    double n_entries, n_due, journal_share
    # Whether the sound weights predict, and then the share of the requests that may get another output.
    double is_holding, probe_share
    # The mean of the last few losses, less their offsets.
    double level
    # Of inputs that come again: the mean loss; running means of what their earlier ratings
    # added to it (e), times itself and times the next rating's; and the squared error that is left
    # for a new input and for one that is known.
    double mean_loss, ee, er
    double errors[2]
    # The mean share of an input's earlier ratings that has counted.
    double familiarity
    # All raters together, and the variance of a rating about its own rater's mean.
    Person crowd
    double own_variance
    # The last rating's request and rater, and the ratings in a row that this request has had.
    double last_request, last_rater, n_views


cdef struct Entry:
    # A line of the journal: a rating, or one position of a page, and what was foretold of it.
    double number, kind, loss, weight
    # What the input or the position adds to the mean loss, and ``Stream.level`` before the rating.
    double offset, level
    # NaN where a model was left out.
    double forecasts[N_MODELS]
    # The output's log-probability under the present policy, and in the log; the latter may be NaN.
    double log_prob, logged
    # While holding: whether the output was the sound weights' best, or one that the leader prefers
    # to that; and the chances of both. The first is NaN otherwise.
    double is_best, is_preferred, chance_best, chance_preferred
    # Instead, for a position: how much more than usual the sound weights and the leader favour its
    # candidate over the page's others. The first is NaN otherwise.
    double standings[2]


cdef struct Tuning:
    # As in tuning.py.
    double window, level_window, plenty, growth, most_work, replays
    double start_entropy, start_rate, most_scale_drift, most_variance_drift
    double erratic_damping, hopeless, fading, least_information, neglect, neglected_share
    double probe_share, probe_spread, n_draws
    double input_window, most_input_gain, rater_spread, rater_window, notable_level
