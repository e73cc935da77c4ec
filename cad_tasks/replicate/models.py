"""A learner of the registry, with a paper's settings in place of the nightly ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator

from cad_tasks.models.learners.learner import Classifier
from cad_tasks.models.learners.registry import LEARNERS

# What the registry sets to make a fit seeded, quiet, single-threaded and able to give a risk.
_PLUMBING = {
    "random_state", "random_seed", "n_jobs", "thread_count", "force_col_wise", "verbose",
    "allow_writing_files", "loss",
}  # fmt: skip

Settings = Mapping[str, Any]


@dataclass(frozen=True)
class Member:
    """As a setting: an earlier model of the same experiment, as already fitted."""

    learner: str


@dataclass(frozen=True)
class Model:
    """A setting that the paper does not give is the library's default, as it was for the paper.

    `settings` are scikit-learn parameters; a `Model` or `Member` among them becomes an estimator.
    `space` lists, in order, the values of each parameter that a search may try.
    """

    learner: str
    settings: Settings = field(default_factory=dict)
    space: Mapping[str, Sequence[Any]] = field(default_factory=dict)

    def build(self, seed: int, fitted: Mapping[str, BaseEstimator] = {}) -> BaseEstimator:
        def built(value: Any) -> Any:
            if isinstance(value, Member):
                return FrozenEstimator(fitted[value.learner])
            return value.build(seed) if isinstance(value, Model) else value

        estimator = _at_library_defaults(from_registry(self.learner, seed))
        return estimator.set_params(**{key: built(value) for key, value in self.settings.items()})


def from_registry(name: str, seed: int) -> BaseEstimator:
    """The learner's bare estimator, without the nightly preparation."""
    learner = LEARNERS[name]
    assert isinstance(learner, Classifier)
    return learner.estimator(seed)


def _at_library_defaults(estimator: BaseEstimator) -> BaseEstimator:
    """One that is built around other estimators has no defaults to go back to, and is kept."""
    settings = estimator.get_params()
    if any(isinstance(value, BaseEstimator) for value in settings.values()):
        return estimator
    return type(estimator)(**{key: settings[key] for key in _PLUMBING & settings.keys()})
