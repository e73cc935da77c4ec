"""A learner of the registry with a paper's settings, and the papers' three ways of tuning it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import (
    ParameterGrid,
    ParameterSampler,
    StratifiedKFold,
    cross_val_score,
)

from cad_tasks.models.learners.learner import Classifier
from cad_tasks.models.learners.registry import LEARNERS
from cad_tasks.replicate.cohorts import Rows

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


QUICK_CANDIDATES = 2
QUICK_FOLDS = 2


@dataclass(frozen=True)
class Search:
    """Looks for the best cross-validated accuracy."""

    method: Literal["grid", "randomised", "Optuna"]
    folds: int
    # None tries every point of a grid.
    candidates: int | None = None
    # As published, it ran once on the very rows that were then cross-validated.
    before_split: bool = False

    def quick(self) -> Self:
        return replace(self, candidates=QUICK_CANDIDATES, folds=QUICK_FOLDS)

    def tune(self, model: Model, rows: Rows, seed: int) -> Model:
        """The model with the best settings found, and nothing left to search."""
        if not model.space:
            return model
        folds = StratifiedKFold(self.folds, shuffle=True, random_state=seed)

        def accuracy(settings: Settings) -> float:
            estimator = model.build(seed).set_params(**settings)
            scores = cross_val_score(estimator, rows.X, rows.y, cv=folds, error_score="raise")
            return float(scores.mean())

        return Model(model.learner, {**model.settings, **self._best(model, accuracy, seed)})

    def _best(self, model: Model, accuracy: Callable[[Settings], float], seed: int) -> Settings:
        grid = ParameterGrid(dict(model.space))
        count = min(self.candidates or len(grid), len(grid))
        if self.method == "Optuna":
            return _optuna(model, accuracy, count, seed)
        if count < len(grid):
            grid = ParameterSampler(dict(model.space), count, random_state=seed)
        best: Settings = max(grid, key=accuracy)
        return best


def _optuna(model: Model, accuracy: Callable[[Settings], float], count: int, seed: int) -> Settings:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)

    def chosen(trial: optuna.trial.BaseTrial) -> Settings:
        # Suggesting a position, and not a category, tells the sampler which values are close.
        return {
            name: values[trial.suggest_int(name, 0, len(values) - 1)]
            for name, values in model.space.items()
        }

    sampler = optuna.samplers.TPESampler(n_startup_trials=count // 2, seed=seed)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    study.optimize(lambda trial: accuracy(chosen(trial)), n_trials=count)
    return chosen(study.best_trial)
