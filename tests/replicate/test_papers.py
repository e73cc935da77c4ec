from collections import defaultdict
from dataclasses import replace

import pytest

from cad_tasks.core.errors import UsageError
from cad_tasks.evaluate.metrics import METRICS
from cad_tasks.replicate.declarations import PAPERS, choose_papers, stacking
from cad_tasks.replicate.downloads import read_source
from cad_tasks.replicate.models import Model
from cad_tasks.replicate.rerun import Rerun


@pytest.mark.parametrize("paper", PAPERS.values(), ids=PAPERS)
def test_every_published_figure_has_one_place_in_the_results(paper):
    assert len({str(experiment) for experiment in paper.experiments}) == len(paper.experiments)
    assert set(paper.metrics) <= set(METRICS)
    for experiment in paper.experiments:
        assert len(set(experiment.learners)) == len(experiment.learners)
        for learner, metric in experiment.published:
            assert learner in experiment.learners
            assert metric in paper.metrics
    for headline in paper.headlines:
        assert headline in paper.experiments
        assert (paper.champion, "accuracy") in headline.published


@pytest.mark.parametrize("paper", PAPERS.values(), ids=PAPERS)
def test_every_setting_is_one_that_the_registrys_learner_takes(paper):
    for model in (model for each in paper.experiments for model in each.method.models):
        estimator = model.build(0, defaultdict(lambda: Model("lda").build(0)))
        tried = {name: values[0] for name, values in model.space.items()}
        assert tried.items() <= estimator.set_params(**tried).get_params().items()


def test_a_setting_that_a_paper_leaves_out_is_the_librarys_and_not_the_nights():
    forest = Model("random_forest", {"max_features": 4}).build(seed=7)
    assert (forest.n_estimators, forest.max_depth, forest.min_samples_leaf) == (100, None, 1)
    assert (forest.max_features, forest.random_state) == (4, 7)


def test_papers_are_chosen_once_each_and_all_by_default():
    assert [paper.name for paper in choose_papers(["hevo", "stacking", "hevo"])] == [
        "stacking",
        "hevo",
    ]
    assert len(choose_papers([])) == 5


def test_a_misspelt_paper_is_told_the_nearest():
    with pytest.raises(UsageError, match="did you mean `tuned-forest`"):
        choose_papers(["tuned_forest"])


@pytest.fixture(scope="module")
def framingham(public_data):
    return stacking.COHORT.rows(read_source(stacking.COHORT.source, public_data))


def test_stacking_has_its_papers_rows(framingham):
    assert (framingham.X.shape, framingham.y.sum()) == ((3655, 15), 556)


# "Long-Term Coronary Artery Disease Risk Prediction with Machine Learning Models", Table 4.
LEARNERS = ("naive_bayes", "knn", "random_forest", "soft_voting", "stacking")


def aucs(experiment, protocol, rows):
    models = tuple(model for model in experiment.method.models if model.learner in LEARNERS)
    performances = Rerun(replace(experiment.method, models=models).under(protocol), rows, seed=0)()
    return [performances[learner].metrics["auc"] for learner in LEARNERS]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("experiment", "published"),
    [
        (stacking.WITHOUT_SMOTE, [0.700, 0.585, 0.693, 0.702, 0.698]),
        (stacking.WITH_SMOTE, [0.941, 0.854, 0.931, 0.958, 0.961]),
    ],
    ids=["without SMOTE", "with SMOTE"],
)
def test_stacking_as_published_has_the_papers_aucs(experiment, published, framingham):
    assert aucs(experiment, "as_published", framingham) == pytest.approx(published, abs=0.03)


@pytest.mark.slow
def test_stacking_without_its_leak_is_no_better_than_without_smote(framingham):
    assert aucs(stacking.WITH_SMOTE, "leak_free", framingham)[-1] == pytest.approx(0.70, abs=0.03)
