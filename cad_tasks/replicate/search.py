"""The papers' three ways of tuning. Each looks for the best cross-validated accuracy."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, Self

from sklearn.model_selection import (
    ParameterGrid,
    ParameterSampler,
    StratifiedKFold,
    cross_val_score,
)

from cad_tasks.replicate.models import Model, Settings
from cad_tasks.replicate.rows import Rows

QUICK_CANDIDATES = 2
QUICK_FOLDS = 2


@dataclass(frozen=True)
class Search:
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
