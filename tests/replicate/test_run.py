import polars as pl
import pytest
from pypdf import PdfReader

from cad_tasks.core.errors import UsageError
from cad_tasks.core.progress import silent
from cad_tasks.replicate.comparison import FIGURES_SCHEMA
from cad_tasks.replicate.report import write_replication_report
from cad_tasks.replicate.run import replicate

KEY = ("paper", "cohort", "learner", "protocol", "stage", "smote", "metric")


def pages(replication, folder):
    write_replication_report(replication, folder)
    return [
        " ".join(page.extract_text().split()) for page in PdfReader(folder / "latest.pdf").pages
    ]


@pytest.fixture(scope="module")
def folder(tmp_path_factory, download):
    folder = tmp_path_factory.mktemp("replicate")
    download("alizadeh", folder / "data" / "z_alizadeh_sani.xlsx", 80)
    return folder


@pytest.fixture(scope="module")
def quick(folder, one_worker):
    def run(progress=silent):
        papers = ["three-models", "stacking"]
        return replicate(papers, folder / "data", folder / "cache", True, one_worker, progress)

    return run


@pytest.fixture(scope="module")
def replication(quick):
    return quick()


def test_an_absent_cohort_is_named_and_the_other_paper_runs(replication):
    (absent,) = replication.absent
    assert "framingham.csv" in absent
    assert "https://" in absent
    assert replication.figures["paper"].unique().to_list() == ["three-models"]
    assert replication.problems == ()


def test_figures_have_one_row_for_each_measurement(replication):
    figures = replication.figures
    assert figures.schema == FIGURES_SCHEMA
    # Four experiments, two protocols, three models and nine metrics.
    assert figures.n_unique(KEY) == figures.height == 4 * 2 * 3 * 9
    headline = figures.filter("is_headline", metric="accuracy", protocol="as_published")
    assert headline.select("learner", "smote", "published").rows() == [("mlp", True, 0.9335)]


def test_a_quick_run_says_so_and_judges_nothing(replication, tmp_path):
    assert replication.figures.select("is_quick", "is_reached").unique().rows() == [(True, None)]
    first, *others = pages(replication, tmp_path)
    assert "This is a quick run" in first
    assert "Framingham: not found" in first
    assert "Departures from its method" in " ".join(others)
    assert "†" not in " ".join(others)


def test_a_second_run_computes_nothing_and_only_figures_were_kept(replication, quick, folder):
    told = []
    assert quick(told.append).figures.equals(replication.figures)
    assert told[-1] == "three-models: 6 of 6 were kept from an earlier run"
    kept = [path for path in (folder / "cache").rglob("*") if path.is_file()]
    assert {(path.parent.name, path.suffix) for path in kept} == {("quick", ".json")}


def test_an_empty_folder_gives_a_report_of_where_to_get_each_cohort(one_worker, tmp_path):
    replication = replicate([], tmp_path, tmp_path / "cache", False, one_worker, silent)
    assert (len(replication.absent), replication.figures.height) == (5, 0)
    assert pages(replication, tmp_path)[0].count("not found. Get") == 5


def test_a_data_folder_that_does_not_exist_is_wrong_usage(one_worker, tmp_path):
    with pytest.raises(UsageError, match="not a folder"):
        replicate([], tmp_path / "nowhere", tmp_path, True, one_worker, silent)


@pytest.mark.slow
def test_the_searching_papers_run_and_the_repeated_rows_are_called_an_inference(
    download, one_worker, tmp_path
):
    download("alizadeh", tmp_path / "z_alizadeh_sani.xlsx", 70)
    download("heart", tmp_path / "heart.csv", 100)
    download("uci", tmp_path / "processed.cleveland.data", 600)
    papers = ["catboost", "hevo", "tuned-forest"]
    replication = replicate(papers, tmp_path, tmp_path / "cache", True, one_worker, silent)

    assert replication.problems == ()
    headlines = replication.figures.filter("is_headline", pl.col("metric") == "accuracy")
    assert headlines.drop_nulls("measured")["paper"].to_list() == sorted(papers * 2)
    first, *others = pages(replication, tmp_path)
    assert "an inference" in first
    for title in ("SHAP summary", "Loadings", "Correlations", "Confusion matrices", "ROC curves"):
        assert title in " ".join(others)
