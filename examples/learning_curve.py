"""Draw error against rounds of feedback, for three learners and three seeds each."""

import matplotlib.pyplot as plt

from skbandit import BanditCRF
from skbandit.datasets import make_digit_dates
from skbandit.evaluation import LearningCurveDisplay

X, y = make_digit_dates(3000, random_state=0)
X_dev, y_dev = make_digit_dates(200, subset="test", random_state=1)
learners = {
    "default rule, told that the loss is Hamming": {},
    "default rule, knowing nothing of the loss": {"loss_model": None},
    "expected loss, the paper's Algorithm 1": {"objective": "expected_loss"},
}

figure, ax = plt.subplots(figsize=(7, 3.2), layout="constrained")
for name, settings in learners.items():
    runs = [
        BanditCRF(max_iter=1, validation_interval=100, random_state=seed, **settings).fit(
            X, y, X_dev=X_dev, y_dev=y_dev
        )
        for seed in range(3)
    ]
    display = LearningCurveDisplay.from_estimator(runs, name=name, ax=ax)
    print(f"{display.line_.get_ydata()[-1]:.3f}  {name}")
ax.set(title="Reading handwritten dates from one score per date", ylabel="Share of digits wrong")
ax.set(xlim=(0, len(X)), ylim=(0, 1))
ax.legend(loc="center right", bbox_to_anchor=(1, 0.25), frameon=False)
figure.savefig("learning_curve.png", dpi=100)
