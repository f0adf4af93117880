"""Search the hyperparameters of the paper's three algorithms with GridSearchCV."""

from sklearn.datasets import load_digits
from sklearn.model_selection import GridSearchCV, train_test_split

from skbandit import BanditClassifier

images, digits = load_digits(return_X_y=True)
X, X_test, y, y_test = train_test_split(images / 16, digits, random_state=0)

# One grid for each algorithm, since a setting that an objective would ignore is refused.
grids = {
    "expected_loss": {"learning_rate": [0.003, 0.01, 0.1], "temperature": [None, 0.4]},
    "pairwise": {"learning_rate": [0.001, 0.01, 0.1], "pair_loss": ["binary", "graded"]},
    "cross_entropy": {"learning_rate": [0.001, 0.01], "clip": [0.01, 0.1], "alpha": [0, 1e-4]},
}
for objective, grid in grids.items():
    learner = BanditClassifier(
        objective=objective, optimizer="sgd", max_rounds=20_000, random_state=0
    )
    search = GridSearchCV(learner, grid, cv=3).fit(X, y)
    print(f"{objective:<14} test accuracy {search.score(X_test, y_test):.3f}", search.best_params_)

default = BanditClassifier(max_rounds=20_000, random_state=0).fit(X, y)
print(f"{'auto':<14} test accuracy {default.score(X_test, y_test):.3f}")
