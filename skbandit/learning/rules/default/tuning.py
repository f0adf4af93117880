"""The default rule's constants. They were chosen on dev data, and are the same for all data."""

from typing import NamedTuple


class Tuning(NamedTuple):
    """Counts are of ratings, and scores and evidence are in nats."""

    # ---- Time

    #: What a running mean spans; and the one that follows the level of the ratings closely.
    window: float = 300.0
    level_window: float = 50.0
    #: Beyond so many, work on each one thins out.
    plenty: float = 3000.0
    #: Whatever goes over all weights is done when the ratings have grown by this factor.
    growth: float = 1.3
    #: The multiplications that one such job may take, so that it does not stall its call.
    most_work: float = 1e8
    #: The columns that such a job may scan for each rating so far; hashed ones are mostly unused.
    most_scanned: float = 1000.0
    #: The least and the most between two reviews.
    review_gaps: tuple[int, int] = (10, 500)
    #: The least share of the ratings that reviews look at.
    least_sample: float = 0.1

    # ---- The answer model

    #: The prior variance of a part's score, or of one class's in ten. After a start it is learned.
    variance: float = 15.0
    #: That of an intercept or a transition, as a share of the above.
    shared_variance: float = 0.03
    #: That of the score of a label in a set, which is a noisy yes or no of its own.
    set_variance: float = 1.0
    #: Without a start, the prior mean of a transition by which a chunk goes on.
    continuation: float = 1.0
    #: The answers that a graded loss model guesses.
    guesses: int = 33
    #: The replays for each new rating.
    replays: float = 16.0
    #: In the average of the weights, step t counts for t to this power.
    average_power: float = 2.0
    #: The entropy to which a start is scaled, over the root of the greatest.
    start_entropy: float = 0.8
    #: The rate at which that scale and the variance are then learned; how far their logarithms go.
    start_rate: float = 0.2
    most_scale_drift: float = 5.0
    most_variance_drift: float = 1.2
    #: Without replays, full steps derail about one new tagger in four; they start so much smaller.
    erratic_damping: float = 4.0
    #: Above this mean loss a tagger's own scores would sink whatever it doubts.
    hopeless: float = 0.8
    #: Besides 0: the chances that a rater overlooks a chunk or label, and of a lapse in thumbs.
    overlooked: tuple[float, ...] = (0.25, 0.5)
    lapse: float = 0.7
    #: By how much another loss model must beat the one that the user named.
    head_start: float = 30.0

    # ---- The reward model

    #: The shares of what it knows that its three spans forget with each rating.
    forgetting: tuple[float, float, float] = (0.0, 1e-3, 4e-3)
    #: The most numbers in one span's covariances, and the most predictors, which bound the head.
    most_covariances: int = 2**17
    most_predictors: int = 160
    #: Where not all columns fit in it, it takes those that are non-zero at least so often.
    dense_share: float = 0.3
    #: First prior variances, over the noise's: of a class's level, of all its slopes together, and
    #: of all slopes of the input's level. Each counts as one observation when they are learned.
    reward_variances: tuple[float, float, float] = (0.1, 0.3, 0.3)
    #: What a standard deviation of a start's score is first expected to add, in those of a rating.
    start_effect: float = 0.3
    #: The share of a rating's standard deviation for which a nat stands.
    nat: float = 0.25
    #: What the mean of one input's ratings spans, and how much more a known input's may count.
    input_window: float = 16.0
    most_input_gain: float = 20.0

    # ---- Raters

    #: The standard deviation of raters' scales, and what a rater's statistics span.
    rater_spread: float = 0.7
    rater_window: float = 3000.0
    #: From this distance to the crowd's level on, a rater is strict or lenient.
    notable_level: float = 0.15

    # ---- The comparison

    #: What a model's record spans.
    record_window: float = 500.0
    #: The lead that takes over; and the lag at which a model has lost clearly.
    margin: float = 2.0
    defeat: float = 12.0
    #: As the mean loss falls from the second to the first, the margin grows in proportion.
    cautious_losses: tuple[float, float] = (0.025, 0.25)
    #: By what factor ratings of one outcome may be staler than others, for forgetting to be safe.
    most_lag: float = 2.5

    # ---- The policy

    #: Sharpness and optimism under the reward model, and under the answer model.
    reward_policy: tuple[float, float] = (7.0, 1.0)
    answer_policy: tuple[float, float] = (4.0, 7.0)
    #: The sharpness where only chance explores, and optimism does not.
    chance_sharpness: float = 2.0
    #: What the temperature is multiplied by where a rating counts wrong labels.
    count_softness: float = 3.0
    #: A graph's temperature, in standard errors of the mean rating.
    graph_temperature: float = 8.0
    #: The share of the requests that a floor spreads over all classes or candidates.
    floor: float = 0.003
    #: The failures over which the information about labels fades; the least that a try gives.
    fading: float = 1500.0
    least_information: float = 0.02
    #: A class is neglected if it is not shown during so many mistakes for each class. It then
    #: gets this share of the chance that the best output is wrong.
    neglect: float = 2.0
    neglected_share: float = 0.3

    # ---- The guard

    #: The evidence that ends a hold, and that which begins one.
    evidence: float = 8.0
    alarm: float = 20.0
    #: The growth of the squared errors that counts as a change.
    error_growth: float = 4.0
    #: The share of probes; and that while ratings have turned worse, or evidence is gathering.
    probe_share: float = 0.06
    urgent_probe_share: float = 0.4
    #: The probes after which that higher share begins to fade.
    patience: float = 100.0
    #: The logits of a probe around a start have this standard deviation.
    probe_spread: float = 0.7
    #: The draws from which the chances of the best and of a preferred output are estimated.
    n_draws: float = 8.0


TUNING = Tuning()
