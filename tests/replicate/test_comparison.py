from datetime import UTC, datetime
from decimal import Decimal

import polars as pl
import pytest

from cad_tasks.evaluate.metrics import METRICS
from cad_tasks.replicate import tables
from cad_tasks.replicate.comparison import Spread
from cad_tasks.replicate.declarations.three_models import PAPER, TEN_FOLD_WITH_SMOTE
from cad_tasks.replicate.report import write_replication_report
from cad_tasks.replicate.rerun import FALSE_POSITIVE_RATES, Performance
from cad_tasks.replicate.results import Attempt, CohortSize, PaperResult
from cad_tasks.replicate.run import Replication


def seed(accuracy):
    """Every learner has this accuracy, and no other metric is defined."""
    performance = Performance(
        metrics=dict.fromkeys(METRICS) | {"accuracy": accuracy},
        roc_curves=[FALSE_POSITIVE_RATES.tolist()],
        confusion=[[4, 3], [2, 1]],
    )
    return dict.fromkeys(TEN_FOLD_WITH_SMOTE.learners, performance)


# Against published accuracies of 0.8961, 0.9137 and 0.9335.
RESULT = PaperResult(
    paper=PAPER,
    sizes={"alizadeh": CohortSize(n_read=300, n_used=300, n_events=75)},
    attempts={
        Attempt(TEN_FOLD_WITH_SMOTE, "as_published", 0): seed(0.88),
        Attempt(TEN_FOLD_WITH_SMOTE, "as_published", 1): seed(0.90),
        Attempt(TEN_FOLD_WITH_SMOTE, "leak_free", 0): seed(0.70),
    },
    summaries={},
    description=None,
    problems=("three-models: one <b>seed</b> ran out of time",),
)
REPLICATION = Replication((RESULT,), (), False, datetime(2030, 1, 1, tzinfo=UTC))


@pytest.mark.parametrize(
    ("published", "is_reached"),
    [("0.970", True), ("0.98", True), ("0.980", False), ("0.96", False), ("0.966", True)],
)
def test_a_figure_is_reached_to_the_digits_that_were_printed(published, is_reached):
    assert Spread(0.97, 0.9663, 0.9761, 3).reaches(Decimal(published)) is is_reached


def test_figures_give_the_mean_and_spread_and_judge_only_the_published_protocol():
    figures = REPLICATION.figures.filter(pl.col("metric") == "accuracy")
    columns = "learner", "protocol", "published", "is_reached", "is_headline"
    assert figures.select(columns).rows() == [
        ("logistic_regression", "as_published", 0.8961, True, False),
        ("logistic_regression", "leak_free", 0.8961, None, False),
        ("kernel_svm", "as_published", 0.9137, False, False),
        ("kernel_svm", "leak_free", 0.9137, None, False),
        ("mlp", "as_published", 0.9335, False, True),
        ("mlp", "leak_free", 0.9335, None, True),
    ]
    first = figures.select("measured", "measured_low", "measured_high", "n_seeds").row(0)
    assert first == pytest.approx((0.89, 0.88, 0.90, 2))


def test_a_published_figure_whose_rerun_is_undefined_counts_as_far_off():
    assert tables.count_reached(RESULT) == {"reached": 1, "near": 1, "far": 4}


def test_the_baseline_is_the_share_of_the_commoner_outcome():
    assert [headline.baseline for headline in tables.headlines(RESULT)] == [0.75]


def test_confusion_cells_run_found_missed_flagged_cleared():
    assert tables.confusions(RESULT, TEN_FOLD_WITH_SMOTE)["Kernel SVM"] == [(1, 2, 3, 4)] * 2


def test_the_report_marks_what_was_not_reached_and_says_what_was_tried(tmp_path):
    write_replication_report(REPLICATION, tmp_path)
    html = (tmp_path / "latest.html").read_text()
    assert "0.9335†" in html
    assert "0.8961</td>" in html
    assert "not reached" in html
    assert PAPER.tried[0] in html
    assert "one &lt;b&gt;seed&lt;/b&gt; ran out of time" in html
