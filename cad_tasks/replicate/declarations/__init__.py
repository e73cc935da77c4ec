"""The five papers, a module each: its method, its settings and every figure that its text gives."""

from collections.abc import Sequence

from cad_tasks.core.errors import UsageError, nearest
from cad_tasks.replicate.declarations import catboost, hevo, stacking, three_models, tuned_forest
from cad_tasks.replicate.paper import Paper

PAPERS: dict[str, Paper] = {
    module.PAPER.name: module.PAPER
    for module in (stacking, three_models, catboost, hevo, tuned_forest)
}


def choose_papers(names: Sequence[str]) -> list[Paper]:
    """The named papers, each once and in the usual order. No names means all five."""
    for name in names:
        if name not in PAPERS:
            raise UsageError(f"There is no paper `{name}`: {nearest(name, list(PAPERS))}")
    return [paper for name, paper in PAPERS.items() if name in names or not names]
