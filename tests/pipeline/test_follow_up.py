"""Unfinished follow-up, deaths and early warning, over real nights."""

import re
import shutil
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import pytest
from sksurv.nonparametric import cumulative_incidence_competing_risks

from cad_tasks.demo.patients import followed_until, synthetic_patients
from tests.hospital import Hospital, changed

pytestmark = pytest.mark.slow

STUDY = "framingham"
TODAY = datetime.now(UTC).date()
REPORTED = "patient_id", "outcome", "outcome_date", "died"
PAGE = Path(__file__).parents[2] / "docs" / "follow-up.md"


def followed(n, seed, entry_years, prefix="P"):
    return followed_until(
        synthetic_patients(STUDY, n, seed, id_prefix=prefix), TODAY, entry_years, seed
    )


def in_days(rows):
    days = (pl.col("outcome_date") - pl.col("examined_on")).dt.total_days()
    return rows.with_columns(follow_up_days=days).drop("outcome_date", "examined_on")


def send(hospital, role, name, rows):
    return hospital.send(role, name, rows.drop("true_risk", strict=False), STUDY)


def words(page):
    return " ".join(re.sub("<[^>]+>", " ", page).split())


COHORT = followed(4000, 0, (0, 12), "T")
TONIGHT = followed(2500, 1, (0.5, 1))


@pytest.fixture(scope="module")
def _scored_once(prefect_server, tmp_path_factory):
    hospital = Hospital(tmp_path_factory.mktemp("followed") / "workspace")
    first = COHORT.row(0, named=True)
    history = changed(COHORT, first["patient_id"], outcome=True, outcome_date=first["examined_on"])
    send(hospital, "training", "cohort.csv", changed(history, "T00000002", age_years=500))
    send(hospital, "training", "again.csv", COHORT[10:15])
    send(hospital, "scoring", "clinic.csv", TONIGHT)
    hospital.night()
    return hospital.workspace.root


@pytest.fixture
def scored(_scored_once, tmp_path):
    """A model of patients who entered over twelve years has scored those of the last year."""
    return Hospital(shutil.copytree(_scored_once, tmp_path / "workspace"))


def test_staggered_entry_trains_on_everyone_and_gives_the_true_risk(scored):
    assert scored.one("SELECT n_rows FROM models") == 3998
    mean_risk = scored.one("SELECT avg(risk) FROM scores")
    assert mean_risk == pytest.approx(TONIGHT["true_risk"].mean(), rel=0.1)


def test_the_cohort_flow_accounts_for_every_row(scored):
    flow = dict(scored.sql("SELECT reason, n_rows FROM cohort_flow WHERE model_id = 1"))
    used = COHORT[2:]
    assert sum(flow.values()) == 4005
    assert flow["had the event"] == used["outcome"].sum()
    assert flow["died first, of another cause"] == used["died"].sum()
    assert flow["left out: the event came on or before the examination"] == flow["quarantined"] == 1
    assert flow["left out: repeated, or since corrected"] == 5
    years = in_days(used)["follow_up_days"].sum() / 365.25
    assert scored.one("SELECT sum(person_years) FROM cohort_flow") == pytest.approx(years)


def test_check_tells_the_same_of_dates_days_and_years(scored):
    days = in_days(COHORT)
    years = days.with_columns(pl.col("follow_up_days") / 365.25).rename(
        {"follow_up_days": "follow_up_years"}
    )
    told = [
        scored.cadrisk("check", scored.aside(rows[20:]), "--study", STUDY).out
        for rows in (COHORT, days, years)
    ]
    (lines,) = {tuple(re.findall(".*person-years.*", text)) for text in told}
    assert len(lines) == 4
    assert any(f"{COHORT[20:]['outcome'].sum()} used: had the event" in line for line in lines)


def test_end_dates_with_no_start_are_refused(scored):
    path = scored.aside(COHORT.rename({"examined_on": "seen"}))
    told = scored.cadrisk("check", path, "--study", STUDY, "--role", "training").out
    assert "refused: The file says when follow-up ended, but not when it started" in told
    assert "`seen`" in told


def test_a_file_of_a_few_days_follow_up_may_have_no_events(scored):
    young = followed(300, 2, (0, 0.05), "Y").with_columns(outcome=False)
    assert "would be loaded" in scored.cadrisk("check", scored.aside(young), "--study", STUDY).out


def test_an_inverted_file_is_refused_although_its_follow_up_is_short(scored):
    young = followed(3000, 2, (0, 4), "Y")
    inverted = young.with_columns(~pl.col("outcome"))
    told = [
        scored.cadrisk("check", scored.aside(rows), "--study", STUDY).out
        for rows in (young, inverted)
    ]
    assert ["look inverted" in text for text in told] == [False, True]


def test_the_first_months_of_right_risks_raise_no_doubt_and_join_training(scored):
    send(scored, "outcomes", "so-far.csv", TONIGHT.select(REPORTED))
    scored.night(documents=True)
    n_rows, ratio = scored.one("SELECT n_rows, observed_over_expected FROM observed_performance")
    assert (n_rows, ratio) == (2500, pytest.approx(1, abs=0.35))
    assert "estimated" not in scored.verdict[1]
    assert scored.one("SELECT n_rows FROM models WHERE is_champion") == 3998 + 2500
    page = words(scored.report(STUDY))
    assert "expected in the time followed so far" in page
    assert "The model, on the newest patients" in page


def test_too_many_events_are_a_slip_and_those_patients_leave_the_call_list(scored):
    highest = [who for (who,) in scored.sql("SELECT patient_id FROM scores ORDER BY risk DESC")]
    yesterday = pl.lit(TODAY) - pl.duration(days=1)
    events = pl.DataFrame({"patient_id": highest[:121]}).with_columns(
        outcome=pl.int_range(121) > 0, outcome_date=yesterday, died=pl.int_range(121) == 0
    )
    send(scored, "outcomes", "events.csv", events)
    scored.night()

    assert "120 have had the event so far" in scored.verdict[1]
    assert scored.champion == (1, "blend")
    endings = "SELECT outcome, count(*) FROM latest_scores GROUP BY 1"
    assert dict(scored.sql(endings)) == {"event": 120, "died": 1, None: 2379}
    assert scored.one("SELECT count(*), count_if(outcome) FROM outcomes WHERE file_id = 4") == (
        121,
        120,
    )
    newest = max(scored.workspace.worklist_file(STUDY, 1).parent.glob("*.xlsx"))
    listed = [row[0] for row in openpyxl.load_workbook(newest)["Worklist"].values][3:]
    assert set(listed) == set(highest[121:])

    scored.cadrisk("files", "withdraw", 4)
    scored.night()
    assert scored.sql(endings) == [(None, 2500)]
    assert "estimated" not in scored.verdict[1]


def test_risks_for_another_horizon_are_not_judged_but_their_patients_train(scored):
    earlier = followed(3000, 5, (6, 12), "E")
    send(scored, "scoring", "earlier.csv", earlier.drop(REPORTED[1:]))
    scored.night()
    scored.redefine("horizon_years = 10", "horizon_years = 5", STUDY)
    scored.night()
    since = followed(1000, 6, (6, 12), "S")
    send(scored, "scoring", "since.csv", since.drop(REPORTED[1:]))
    scored.night()
    send(scored, "outcomes", "a.csv", pl.concat([earlier, since]).select(REPORTED))
    scored.night()

    assert scored.sql("SELECT model_id, n_rows FROM observed_performance") == [(2, 1000)]
    assert scored.sql("FROM findings WHERE kind = 'calibration_slip'") == []
    assert scored.one("SELECT n_rows FROM models WHERE is_champion") == 3998 + 4000


def test_an_outcomes_file_lengthens_the_follow_up_of_training_patients(scored):
    well = in_days(COHORT[2:]).filter(~pl.col("outcome"), ~pl.col("died"))
    unfinished = well.filter(pl.col("follow_up_days") < 3652)
    years = "SELECT sum(follow_up_days) FROM framingham_training"
    before = scored.one(years)
    a_day_on = unfinished.select("patient_id", "outcome", pl.col("follow_up_days") + 1)
    send(scored, "outcomes", "a.csv", a_day_on.with_columns(outcome=pl.int_range(pl.len()) < 150))
    scored.night()
    assert scored.one(years) == before + unfinished.height
    n_events = [count for (count,) in scored.sql("SELECT n_events FROM models ORDER BY model_id")]
    assert n_events[1] == n_events[0] + 150

    scored.cadrisk("files", "withdraw", 4)
    assert "since withdrawn" in scored.cadrisk("models", "promote", 2, "--study", STUDY).err


@pytest.mark.parametrize("is_dated", [True, False])
def test_training_rows_sent_again_for_their_events_alone_stay_censored(hospital, is_dated):
    def resent(rows, days, **changes):
        moved = pl.col("outcome_date") + pl.duration(days=days)
        rows = rows.with_columns(outcome_date=moved, **changes)
        return rows if is_dated else in_days(rows)

    def events_learnt():
        hospital.night()
        return hospital.one("SELECT count_if(outcome) FROM framingham_training")

    cohort = followed(1500, 2, (1, 9))
    well, n_events = cohort.filter(~pl.col("outcome"), ~pl.col("died")), cohort["outcome"].sum()
    send(hospital, "training", "a.csv", resent(cohort, -30))
    send(hospital, "training", "events.csv", resent(well[:8], -10, outcome=True))
    send(hospital, "training", "missed.csv", resent(well[8:11], -60, outcome=True))
    first = events_learnt()
    others = [resent(well[11:], -5), resent(cohort.filter("outcome"), -30)]
    send(hospital, "training", "the-others.csv", pl.concat(others))

    too_early = in_days(cohort).filter("outcome", pl.col("follow_up_days") <= 30).height
    assert (first, events_learnt()) == (n_events - too_early + 3, n_events - too_early + 11)


def test_a_patients_history_gives_the_first_event_or_the_longest_health(scored):
    rows = [(1, True, 100), (1, True, 150), (1, False, 50), (2, False, 150), (2, False, 20)]
    history = pl.DataFrame(rows, ["patient_id", "outcome", "follow_up_days"], orient="row")
    send(
        scored,
        "outcomes",
        "a.csv",
        history.with_columns(patient_id=pl.format("P0000000{}", "patient_id")),
    )
    scored.night()
    found = "SELECT outcome, follow_up_days FROM outcomes WHERE file_id = 4 ORDER BY patient_id"
    assert scored.sql(found) == [(True, 100), (False, 150)]


def test_a_time_counts_from_the_visit_that_is_named_or_the_only_one_possible(scored):
    def checked(rows):
        return scored.cadrisk("check", scored.aside(rows), "--study", STUDY).out

    def days_ago(days):
        return TODAY - timedelta(days)

    rows = followed(40, 4, (0, 1), "V").with_columns(outcome=False, died=False)
    for days in (1000, 400):
        send(scored, "scoring", f"{days}.csv", rows.with_columns(examined_on=days_ago(days)))
    scored.night()
    reported = rows.select("patient_id", "outcome", follow_up_days=300)
    assert "In 40 rows, first in row 2, the time of follow-up could count" in checked(reported)
    assert "would be loaded" in checked(reported.with_columns(follow_up_days=900))

    send(scored, "outcomes", "a.csv", reported.with_columns(examined_on=days_ago(400)))
    scored.night()
    told = "SELECT DISTINCT examined_on, follow_up_days FROM {} WHERE patient_id LIKE 'V%'"
    assert scored.one(told.format("outcomes")) == (days_ago(1000), 900)
    assert scored.one(told.format("framingham_training")) == (days_ago(1000), 900)


def test_a_nine_year_cohort_gets_a_model_that_says_how_far_it_extrapolates(hospital):
    send(hospital, "training", "cohort.csv", in_days(followed(5000, 3, (8, 9), "T")))
    send(hospital, "scoring", "clinic.csv", TONIGHT)
    hospital.night(documents=True)
    mean_risk = hospital.one("SELECT avg(risk) FROM scores")
    assert mean_risk == pytest.approx(TONIGHT["true_risk"].mean(), rel=0.1)
    page = words(hospital.report(STUDY))
    assert "Follow-up reaches 9.0 of the 10 years" in page
    assert "If the risks are right" in page


@pytest.mark.parametrize(
    ("years", "verdict", "reason"),
    [(6, "caution", "extrapolated"), (3, "do_not_use", "bear a horizon of 2.9 years")],
)
def test_short_follow_up_lowers_the_verdict(hospital, years, verdict, reason):
    send(hospital, "training", "cohort.csv", followed(3000, 3, (0, years), "T"))
    send(hospital, "scoring", "clinic.csv", TONIGHT)
    hospital.night()
    assert hospital.verdict[0] == verdict
    assert reason in hospital.verdict[1]
    assert hospital.one("SELECT sum(n_rows) FROM cohort_flow") == 3000


def test_the_docs_take_framingham_to_the_aalen_johansen_risk(hospital, public_data):
    page, source = PAGE.read_text(), public_data / "frmgham2.csv"
    (hospital.workspace.studies / "chd.toml").write_text(page.split("```")[1].removeprefix("toml"))
    shutil.copy(source, hospital.workspace.root.parent)
    copying = page.split("```")[3].removeprefix("sh").partition("cadrisk run")[0]
    subprocess.run(["sh", "-ec", copying], cwd=hospital.workspace.root, check=True)
    hospital.night()

    flow, risks = (hospital.sql(query) for query in re.findall('cadrisk sql "(.*)"', page))
    assert sum(n_rows for _, n_rows, _ in flow) == 11_627
    for reason, n_rows, _ in flow:
        assert f"| {reason} | {n_rows:,} |" in page
    first = pl.read_csv(source, infer_schema_length=None).filter(PERIOD=1, PREVCHD=0)
    older_men = first.filter(pl.col("AGE") > 60, SEX=1)
    for risk, rows in zip(risks[0], (first, older_men), strict=True):
        ending, days = np.where(rows["ANYCHD"], 1, 2 * rows["DEATH"]), rows["TIMECHD"].to_numpy()
        days, curves, bands = cumulative_incidence_competing_risks(
            ending, days, conf_type="log-log"
        )
        ten_years = np.flatnonzero(days <= 3653)[-1]
        low, high = bands[1, :, ten_years]
        assert low < risk < high
        assert f"| {curves[1, ten_years]:.1%} | {low:.1%} to {high:.1%} |" in page
