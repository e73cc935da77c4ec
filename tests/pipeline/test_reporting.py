"""What each night's report and worklist cover."""

from datetime import date, datetime
from functools import partial
from unittest import mock

import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from cad_tasks.pipeline import reporting, writer
from cad_tasks.pipeline.run import Run
from tests.hospital import changed, patients
from tests.report.reading import words_of

TONIGHT = patients(30, seed=1)


WELL = {
    "age_years": 35,
    "sex": "female",
    "chest_pain": "non-anginal",
    "exercise_angina": False,
    "st_slope": "up",
    "st_depression_mm": 0,
}
ILL = {
    "age_years": 70,
    "sex": "male",
    "chest_pain": "asymptomatic",
    "exercise_angina": True,
    "st_slope": "flat",
    "st_depression_mm": 5,
    "peak_heart_rate_bpm": 80,
    "high_fasting_glucose": True,
    "total_cholesterol_mg_dl": 340,
}


def sheet(hospital, run_id):
    path = hospital.workspace.worklist_file("heart", run_id)
    return pl.read_excel(path, read_options={"header_row": 2})


def worklist(hospital, run_id):
    rows = sheet(hospital, run_id)
    return dict(rows.select("Patient", "File").rows()), rows.height


def test_a_worklist_has_each_visit_once_in_its_latest_version(trained):
    trained.send("scoring", "a.csv", TONIGHT)
    trained.send("scoring", "b.csv", changed(TONIGHT, "P1", age_years=99))
    trained.night()
    files, n_rows = worklist(trained, 2)
    assert (n_rows, files["P1"], files["P2"]) == (30, "b.csv", "a.csv")


def test_patients_whom_a_good_file_sent_again_stay_on_the_worklist(trained):
    for name, rows in (("a.csv", TONIGHT), ("b.csv", TONIGHT.head(20))):
        trained.cadrisk("score", trained.aside(rows, name), "--study", "heart")
    trained.cadrisk("files", "withdraw", 2)
    trained.night()
    assert worklist(trained, 5)[1] == 20


@pytest.mark.parametrize(
    ("step", "fault"),
    [("write_worklist", OSError), ("write_index", KeyboardInterrupt), ("gather_facts", OSError)],
)
def test_what_a_night_could_not_tell_is_told_by_the_next(trained, capsys, step, fault):
    trained.send("scoring", "a.csv", changed(TONIGHT, "P1", age_years=400))
    with mock.patch.object(reporting, step, side_effect=fault), pytest.raises(BaseException):  # noqa: B017, PT011
        trained.night()
    assert trained.one("SELECT max(run_id) FROM verdicts") == 2

    capsys.readouterr()
    trained.night()
    assert "29 scored, 1 quarantined" in capsys.readouterr().out
    assert worklist(trained, 3)[1] == 29


def test_two_visits_make_one_patient_and_those_new_to_the_top_band_come_first(trained):
    first = changed(changed(TONIGHT, "P1", **WELL), "P2", **ILL)
    second = changed(first, "P1", **ILL | {"age_years": 69}).with_columns(
        examined_on=date(2021, 5, 4)
    )
    trained.send(
        "scoring", "a.csv", pl.concat([first.with_columns(examined_on=date(2020, 3, 2)), second])
    )
    trained.configure("[report]\ncalls = 12")
    trained.night(documents=True)

    rows, page = sheet(trained, 2), words_of(trained.report())
    risks = trained.sql("SELECT risk FROM scores WHERE patient_id = 'P1' ORDER BY examined_on")
    assert (rows.height, rows["New to top band"].count()) == (30, 1)
    assert rows.select("Patient", "Change in risk").row(0) == (
        "P1",
        pytest.approx(risks[1][0] - risks[0][0]),
    )
    assert rows["Rank"][0] > 1
    assert rows["Risk"][1:].is_sorted(descending=True)
    assert "30 patients were scored tonight" in page
    assert "Newest visit May 2021" in page
    assert f"the 12 highest, expect about {rows['Risk'].top_k(12).sum():.0f} with" in page
    assert "worklists/heart/run-2.xlsx" in page

    told = trained.cadrisk("explain", "P1", "--study", "heart").out
    assert told.count("Since the last visit") == 1
    assert f"+{100 * (risks[1][0] - risks[0][0]):.1f} points, from {risks[0][0]:.1%}" in told
    assert "age from 35 years to 69 years" in told


def test_a_report_is_dated_by_the_hospitals_clock(trained, monkeypatch):
    trained.configure('[schedule]\ntime_zone = "Europe/Athens"')
    monkeypatch.setattr(
        writer, "Run", partial(Run, started_at=datetime.fromisoformat("2031-07-08 23:00"))
    )
    trained.night(documents=True)
    assert "9 July 2031, 02:00 EEST" in words_of(trained.report())


def test_an_answer_reaches_the_card_and_retrains_nothing(trained):
    card = trained.workspace.reports / "heart" / "models" / "model-1.html"
    trained.night(documents=True)
    trained.redefine("[outcome]", '[card]\nethics = "Waived by the committee."\n\n[outcome]')
    trained.night(documents=True)
    assert "Waived by the committee." in card.read_text()
    assert trained.one("SELECT count(*) FROM models") == 1
    assert "Tonight’s training" not in trained.report()


def test_the_card_names_the_outcomes_files_that_it_learnt_from(trained):
    later = patients(200, seed=2)
    trained.send("scoring", "clinic.csv", later)
    trained.night()
    trained.send("outcomes", "angiography.csv", later.select("patient_id", "outcome"))
    trained.night(documents=True)
    card = words_of((trained.workspace.reports / "heart" / "models" / "model-2.html").read_text())
    assert "angiography.csv Outcomes" in card.partition("The files that it learnt from")[2]
    assert "Women" in words_of(trained.report()).partition("Performance of past scores")[2][:600]


def test_the_predictions_view_gives_the_champions_auc_and_loses_an_erased_patient(trained):
    outcomes, risks = zip(*trained.sql("SELECT outcome, risk FROM predictions"), strict=True)
    assert roc_auc_score(outcomes, risks) == pytest.approx(trained.one("SELECT auc FROM models"))

    trained.cadrisk("forget", "T7")
    counts = "SELECT count(*), count_if(patient_id = 'T7'), count(DISTINCT fold) FROM predictions"
    assert trained.one(counts) == (599, 0, 3)
