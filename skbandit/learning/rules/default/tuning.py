"""The default rule's tuned constants, chosen on dev sets and the same for all data."""

from typing import NamedTuple


class Tuning(NamedTuple):
    """Scores are in nats. A value of 0 switches a mechanism off, where it says so."""

    #: The prior variance of a part's score, or of one class's in ten. After a start it is learned.
    variance: float = 15.0
    #: That of an intercept or a transition, as a share of the above.
    shared_variance: float = 0.03
    #: That of the score of a label in a set, which is a noisy yes or no of its own.
    set_variance: float = 1.0
    #: Without a start, the prior mean of a transition by which a chunk goes on; 0 is off.
    continuation: float = 1.0
    #: Whether a label's own score is fitted to its ratings too.
    own_score: bool = True
    #: The answers that a graded loss model guesses.
    guesses: int = 33
    #: In a regression, the least loss for which a nat stands, as a share of the ratings' noise.
    unit: float = 0.06
    #: Its policy's temperature, in standard errors of the mean rating.
    temperature: float = 8.0
    #: The replays for each new rating, during the first ten windows.
    replays: float = 16.0
    #: Whether the weights are summed anew whenever the ratings have grown by 30%.
    rebuilds: bool = True
    #: In the average of the weights, step t counts for t to this power.
    average_power: float = 2.0
    #: Whether replays raise that power while they last.
    shortens_average: bool = True
    #: What the policy multiplies the scores by; without a start, more for one label, less for many.
    sharpness: float = 4.0
    #: Whether the scores are first calibrated, where the loss counts wrong labels.
    calibrates: bool = True
    #: The bonus of a label that was never tried; 0 is off.
    optimism: float = 7.0
    #: The entropy to which a start is scaled, over the root of the greatest; 0 is off.
    start_entropy: float = 0.8
    #: The rate at which that scale, and the variance around it, are then learned; 0 is off.
    start_rate: float = 0.2
    #: The nats of evidence that make ratings trusted; twice as many undo it. 0 is off.
    evidence: float = 8.0
    #: The ratings that a running mean spans.
    window: float = 300.0


TUNING = Tuning()
