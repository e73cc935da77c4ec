"""Estimators that misbehave, in a module that worker processes can import."""

from sklearn.linear_model import LogisticRegression

from tests.core.workers.faults import act


class Troublemaker(LogisticRegression):
    """Adds a mark to `diary` for each fit that it starts, and then does `deed`."""

    def __init__(self, deed, diary):
        self.deed = deed
        self.diary = diary

    def fit(self, X, y):
        with self.diary.open("a") as diary:
            diary.write("x")
        act(self.deed)
