"""Shallow CatBoost on what the regression missed, folded into tables of its SHAP values."""

import json
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from catboost import CatBoostClassifier, Pool
from sklearn.model_selection import StratifiedKFold

from cad_tasks.core.arrays import Flags, Floats, Indexes
from cad_tasks.models.blend.tables import Axis, Pair
from cad_tasks.models.learners.preparation import with_gaps_hidden
from cad_tasks.models.logistic import log_losses

FOLDS = 3
PATIENTS_PER_TREE, FEWEST_TRIED, MOST_TREES = 25, 30, 250
# Trees must lower the total held-out log loss by this much, which noise seldom does.
HURDLE = 4.0


@dataclass(frozen=True)
class Tree:
    """A symmetric tree of two splits. Leaves are indexed [above the root's, above the other's]."""

    predictors: tuple[int, int]
    borders: tuple[float, float]
    values: Floats
    patients: Floats


@dataclass(frozen=True)
class Folded:
    """The trees' part of each field of the tables."""

    base: float
    curves: list[Floats]
    bins: list[Indexes]
    pairs: list[Pair]


def hide_gaps(axes: tuple[Axis, ...], cells: list[Indexes], seed: int) -> Indexes:
    """Give each blank another patient's cell. Trees would learn to spot any fixed filling."""
    stacked = np.column_stack(cells)
    return with_gaps_hidden(stacked, stacked == [axis.blank for axis in axes], seed)


def boost(cells: Indexes, outcomes: Flags, start: Floats, seed: int) -> CatBoostClassifier | None:
    """As many trees from the log-odds `start` as help out of fold, which may be none."""
    count = _count_helpful_trees(cells, outcomes, start, seed)
    return _booster(count, seed).fit(_pool(cells, outcomes, start)) if count else None


def _count_helpful_trees(cells: Indexes, outcomes: Flags, start: Floats, seed: int) -> int:
    if np.bincount(outcomes, minlength=2).min() < FOLDS:
        return 0
    tried = int(np.clip(len(cells) // PATIENTS_PER_TREE, FEWEST_TRIED, MOST_TREES))
    losses = np.zeros(tried)
    for fit, held in StratifiedKFold(FOLDS, shuffle=True, random_state=seed).split(cells, outcomes):
        if not np.ptp(cells[fit], axis=0).any():
            return 0
        booster = _booster(tried, seed).fit(
            _pool(cells[fit], outcomes[fit], start[fit]),
            eval_set=_pool(cells[held], outcomes[held], start[held]),
        )
        losses += len(held) * np.array(booster.evals_result_["validation"]["Logloss"])
    return int(np.argmin([log_losses(start, outcomes).sum() - HURDLE, *losses]))


def _pool(cells: Indexes, outcomes: Flags, start: Floats) -> Pool:
    return Pool(cells.astype(np.float32), outcomes.astype(int), baseline=start, thread_count=1)


def _booster(trees: int, seed: int) -> CatBoostClassifier:
    return CatBoostClassifier(
        iterations=trees,
        depth=2,
        learning_rate=0.2,
        l2_leaf_reg=10,
        border_count=32,
        leaf_estimation_iterations=1,
        use_best_model=False,
        random_seed=seed,
        thread_count=1,
        allow_writing_files=False,
        verbose=False,
    )


def read_trees(booster: CatBoostClassifier) -> list[Tree]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "trees.json")
        booster.save_model(str(path), format="json")
        exported = json.loads(path.read_text())
    trees = []
    for tree in exported["oblivious_trees"]:
        # The root's split is listed last. A lone split stands for both.
        root, other = tree["splits"][-1], tree["splits"][0]
        shape = (2, len(tree["splits"]))
        trees.append(
            Tree(
                predictors=(root["float_feature_index"], other["float_feature_index"]),
                borders=(root["border"], other["border"]),
                values=np.broadcast_to(np.reshape(tree["leaf_values"], shape), (2, 2)),
                patients=np.broadcast_to(np.reshape(tree["leaf_weights"], shape), (2, 2)),
            )
        )
    return trees


def fold_trees(trees: list[Tree], axes: tuple[Axis, ...]) -> Folded:
    """A tree on one predictor joins its curve; the others join their pair's tables."""
    bins = [_bins(trees, position, axis) for position, axis in enumerate(axes)]
    # One cell stands for each bin.
    examples = [np.unique(own, return_index=True)[1] for own in bins]
    curves = [np.zeros(axis.blank + 1) for axis in axes]
    shares: dict[tuple[int, int], Floats] = defaultdict(lambda: np.zeros(()))
    for tree in trees:
        root, other = tree.predictors
        sides = [_sides(tree, split, axes[tree.predictors[split]].blank) for split in (0, 1)]
        shap = _shap_values(tree)
        if root == other:
            # A blank keeps the average, which is no effect.
            curves[root][:-1] += np.einsum("ca,cb,kab->c", *sides, shap)[:-1]
            continue
        table = sides[0][examples[root]] @ shap @ sides[1][examples[other]].T
        pair = min(root, other), max(root, other)
        shares[pair] = shares[pair] + (table if root < other else table[::-1].mT)
    pairs = [
        Pair(first=first, second=second, first_share=table[0], second_share=table[1])
        for (first, second), table in sorted(shares.items())
    ]
    return Folded(sum(map(_mean, trees)), curves, bins, pairs)


def _bins(trees: list[Tree], position: int, axis: Axis) -> Indexes:
    """Cells that no tree tells apart share a bin. The blank has the last to itself."""
    borders = {axis.blank - 0.5} | {
        border
        for tree in trees
        for predictor, border in zip(tree.predictors, tree.borders, strict=True)
        if predictor == position
    }
    bins = np.searchsorted(sorted(borders), np.arange(axis.blank + 1))
    return np.unique(bins, return_inverse=True)[1]


def _sides(tree: Tree, split: int, blank: int) -> Floats:
    """Each cell's share of the split's two sides. A blank divides as the training patients did."""
    above = np.arange(blank) > tree.borders[split]
    patients = tree.patients.sum(axis=1 - split)
    return np.vstack([np.column_stack([~above, above]), patients / patients.sum()])


def _mean(tree: Tree) -> float:
    return float(np.average(tree.values, weights=tree.patients))


def _shap_values(tree: Tree) -> Floats:
    """The two splits' path-dependent Shapley values at each leaf."""
    root_patients = tree.patients.sum(axis=1)
    knowing_root = ((tree.values * tree.patients).sum(axis=1) / root_patients)[:, None]
    knowing_other = (root_patients @ tree.values / root_patients.sum())[None, :]
    gain = tree.values - _mean(tree)
    root_share = (gain + knowing_root - knowing_other) / 2
    return np.array([root_share, gain - root_share])
