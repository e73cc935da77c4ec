"""A method in the order that its paper ran it, and the one rule that takes its leak away."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, Self

from sklearn.model_selection import StratifiedKFold, StratifiedShuffleSplit

from cad_tasks.replicate.cohorts import Rows
from cad_tasks.replicate.models import Model, Search
from cad_tasks.replicate.steps import Smote, Step, WithoutLeak

Protocol = Literal["as_published", "leak_free"]
PROTOCOLS: tuple[Protocol, ...] = ("as_published", "leak_free")


@dataclass(frozen=True)
class Folds:
    """Stratified cross-validation. Weka pools the folds' predictions; others average metrics."""

    count: int
    pooled: bool = False

    def cut(self, rows: Rows, seed: int) -> Iterator[tuple[Rows, Rows]]:
        return _parts(StratifiedKFold(self.count, shuffle=True, random_state=seed), rows)


@dataclass(frozen=True)
class Holdout:
    """One stratified split, with the share of the rows in each part."""

    train: float
    test: float
    pooled = True

    def cut(self, rows: Rows, seed: int) -> Iterator[tuple[Rows, Rows]]:
        splitter = StratifiedShuffleSplit(
            1, train_size=self.train, test_size=self.test, random_state=seed
        )
        return _parts(splitter, rows)


@dataclass(frozen=True, kw_only=True)
class Method:
    """The steps in `before` see every row. Those in `inside` see each training part alone."""

    before: tuple[Step, ...] = ()
    split: Folds | Holdout
    inside: tuple[Step, ...] = ()
    search: Search | None = None
    models: tuple[Model, ...]

    @property
    def uses_smote(self) -> bool:
        return any(isinstance(step, Smote) for step in self.before + self.inside)

    @property
    def leaks(self) -> bool:
        return self.under("leak_free") != self

    def under(self, protocol: Protocol) -> Self:
        if protocol == "as_published":
            return self

        def earlier(fate: WithoutLeak) -> tuple[Step, ...]:
            return tuple(step for step in self.before if step.without_leak is fate)

        return replace(
            self,
            before=earlier(WithoutLeak.STAYS),
            inside=earlier(WithoutLeak.MOVES_INSIDE) + self.inside,
            search=self.search and replace(self.search, before_split=False),
        )

    def quick(self) -> Self:
        return replace(self, search=self.search and self.search.quick())


def _parts(
    splitter: StratifiedKFold | StratifiedShuffleSplit, rows: Rows
) -> Iterator[tuple[Rows, Rows]]:
    return ((rows.take(train), rows.take(test)) for train, test in splitter.split(rows.X, rows.y))
