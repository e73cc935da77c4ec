"""A doubt lowers the verdict until its cause is gone, and on the scores that it touches."""

from datetime import date
from unittest import mock

import polars as pl
import pytest

from cad_tasks.pipeline import scoring
from tests.hospital import changed, patients

pytestmark = pytest.mark.slow

TONIGHT = patients(60, seed=1)
OTHERS = patients(60, seed=2, prefix="O")
HALVED = TONIGHT.with_columns(pl.col("total_cholesterol_mg_dl") / 2)


def spoilt(rows, n):
    """With an impossible age in the first `n` rows."""
    is_bad = pl.int_range(pl.len()) < n
    return rows.with_columns(age_years=pl.when(is_bad).then(400).otherwise("age_years"))


def open_kinds(hospital):
    return sorted(kind for (kind,) in hospital.sql("SELECT kind FROM findings WHERE is_open"))


def row_verdicts(hospital):
    """By the first letter of the patients' ids."""
    query = "SELECT patient_id[1], list(DISTINCT verdict) FROM latest_scores GROUP BY 1"
    return {letter: " and ".join(sorted(verdicts)) for letter, verdicts in hospital.sql(query)}


def test_a_refusal_stays_open_until_its_patients_come_again(trained):
    trained.send("scoring", "a.csv", TONIGHT.head(40))
    trained.night()
    trained.send("scoring", "b.csv", TONIGHT.slice(20).drop("chest_pain"))
    trained.failing_night()
    trained.send("scoring", "c.csv", OTHERS)
    trained.night()

    assert (trained.verdict[0], "b.csv" in trained.verdict[1]) == ("caution", True)
    assert "Refused: file 3, b.csv" in trained.cadrisk("status").out
    assert row_verdicts(trained) == {"O": "use", "P": "caution and use"}
    assert trained.one("SELECT count(*) FROM latest_scores WHERE is_stale") == 20

    trained.send("scoring", "d.csv", TONIGHT.slice(20))
    trained.night()
    assert (trained.verdict, row_verdicts(trained)) == (("use", ""), {"O": "use", "P": "use"})
    assert "Refused" not in trained.cadrisk("status").out
    assert trained.sql("SELECT kind, file_id, is_open FROM findings") == [
        ("refused_file", 3, False)
    ]


def test_yesterdays_cumulative_file_does_not_mend_todays(trained):
    rows = patients(210, seed=9)
    trained.send("scoring", "feed-1.csv", rows.head(200))
    trained.send("scoring", "feed-2.csv", rows.drop("chest_pain"))
    trained.failing_night()
    trained.send("scoring", "feed-3.csv", rows.head(200).reverse())
    trained.night()
    assert open_kinds(trained) == ["refused_file"]

    trained.send("scoring", "feed-4.csv", rows)
    trained.night()
    assert open_kinds(trained) == []


def test_an_acknowledged_refusal_opens_again_when_the_same_file_comes_under_a_new_name(trained):
    trained.send("scoring", "a.csv", TONIGHT.drop("chest_pain"))
    trained.failing_night()
    assert "chest_pain" in trained.cadrisk("findings", "list").out
    assert trained.cadrisk("findings", "acknowledge", 1, "--reason", "a test file").status == 0
    assert trained.verdict == ("use", "")
    trained.night()
    assert trained.verdict == ("use", "")
    assert "a test file" in trained.one("SELECT reason FROM audit WHERE action = 'acknowledge'")

    trained.send("scoring", "b.csv", TONIGHT.drop("chest_pain"))
    trained.failing_night()
    assert open_kinds(trained) == ["refused_file"]
    trained.cadrisk("files", "withdraw", 2)
    assert trained.verdict == ("use", "")


def test_an_unreadable_files_finding_is_closed_by_its_own_feed_alone(trained):
    trained.send("scoring", "north-1.csv", TONIGHT.head(30))
    trained.night()
    trained.send("scoring", "north-2.csv", TONIGHT).write_text("")
    trained.failing_night()
    trained.send("scoring", "south-3.csv", OTHERS)
    trained.night()
    assert row_verdicts(trained) == {"O": "caution", "P": "caution"}

    trained.send("scoring", "north-4.csv", TONIGHT.tail(30))
    trained.night()
    assert trained.verdict == ("use", "")


def test_one_drifted_file_among_many_is_named_until_its_scores_are_superseded(trained):
    for ward in range(6):
        trained.send("scoring", f"ward-{ward}.csv", patients(300, 10 + ward, prefix=f"W{ward}-"))
    trained.send("scoring", "halved.csv", HALVED)
    trained.night()
    assert "halved.csv differ from the training cohort in total chol" in trained.verdict[1]
    assert row_verdicts(trained) == {"P": "caution", "W": "use"}
    worklist = pl.read_excel(
        trained.workspace.worklist_file("heart", 2), read_options={"header_row": 2}
    )
    assert worklist.filter(Verdict="Use with caution")["File"].to_list() == ["halved.csv"] * 60

    one = trained.cadrisk("score", trained.aside(OTHERS.head(1)), "--study", "heart")
    assert (one.csv["verdict"].item(), "Use with caution" in one.err) == ("use", True)
    trained.night()
    assert trained.verdict[0] == "caution"

    trained.send("scoring", "mended.csv", TONIGHT)
    trained.night()
    assert trained.verdict == ("use", "")
    trained.cadrisk("files", "withdraw", trained.one("SELECT max(file_id) FROM files"))
    assert open_kinds(trained) == ["drift"]


def test_score_sees_drift_in_its_own_file_and_the_pages_say_so_at_once(trained):
    scored = trained.cadrisk("score", trained.aside(HALVED), "--study", "heart", documents=True)
    assert scored.csv["verdict"].unique().to_list() == ["caution"]
    assert trained.verdict[0] == "caution"
    index = (trained.workspace.reports / "index.html").read_text()
    for page in (trained.report(), index, trained.cadrisk("status").out):
        assert "with caution" in page


@pytest.mark.parametrize(("role", "n_rows", "n_bad"), [("training", 300, 120), ("scoring", 30, 6)])
def test_a_files_bad_rows_are_not_diluted_by_others_and_can_be_mended(trained, role, n_rows, n_bad):
    rows = patients(n_rows, seed=3)
    trained.send(role, "ward.csv", spoilt(rows, n_bad))
    trained.send("scoring", "large.csv", patients(2000, seed=4, prefix="L"))
    for _ in range(2):
        trained.night()
        assert f"ward.csv, {n_bad / n_rows:.0%} were quarantined" in trained.verdict[1]

    trained.send(role, "mended.csv", rows)
    trained.night()
    assert trained.verdict == ("use", "")


def test_a_cumulative_feed_that_repeats_its_old_bad_rows_earns_use(trained):
    rows = spoilt(patients(2050, seed=5), 20)
    for name, n_rows in (("feed-1.csv", 2000), ("feed-2.csv", 2050)):
        trained.send("scoring", name, rows.head(n_rows))
        trained.night()
        assert trained.verdict == ("use", "")
    assert trained.counts(3) == (2050, 50, 20, 1980)


def test_an_old_visit_that_comes_again_does_not_mend_a_new_one_that_is_still_bad(trained):
    old, new = (TONIGHT.with_columns(examined_on=date(2024, month, 1)) for month in (1, 6))
    trained.send("scoring", "feed-1.csv", old)
    trained.send("scoring", "feed-2.csv", pl.concat([old, spoilt(new, 15)]))
    trained.send("scoring", "feed-3.csv", pl.concat([spoilt(new, 15), old]))
    trained.night()
    assert "quarantined_rows" in open_kinds(trained)

    trained.send("scoring", "feed-4.csv", pl.concat([old, new]))
    trained.night()
    assert open_kinds(trained) == []


@pytest.mark.parametrize("is_withdrawn", [False, True])
def test_a_blank_column_is_mended_by_values_and_not_by_the_same_blanks_again(trained, is_withdrawn):
    rows, column = patients(200, seed=7), "total_cholesterol_mg_dl"
    blanked = rows.with_columns(pl.when(pl.int_range(200) >= 140).then(column).name.keep())
    trained.send("scoring", "feed-1.csv", blanked.head(190))
    trained.send("scoring", "feed-2.csv", blanked)
    trained.night()
    assert "failed_expectation" in open_kinds(trained)
    if is_withdrawn:
        trained.cadrisk("files", "withdraw", 2)
        assert trained.sql(
            "SELECT file_id FROM findings WHERE is_open AND kind = 'failed_expectation'"
        ) == [(2,)]

    trained.send("scoring", "feed-3.csv", rows)
    trained.night()
    assert open_kinds(trained) == []


def test_mending_the_rows_of_one_sex_ends_the_drift_and_starts_no_other(trained):
    rows = patients(300, seed=8)
    is_man = pl.col("sex") == "male"
    lost = rows.with_columns(
        age_years=pl.when(is_man & (pl.int_range(300) < 180)).then(400).otherwise("age_years")
    )
    trained.send("scoring", "a.csv", lost)
    trained.night()
    assert {"drift", "quarantined_rows"} <= set(open_kinds(trained))

    trained.send("scoring", "b.csv", rows)
    trained.night()
    assert open_kinds(trained) == []


def test_a_mended_refusal_that_lies_in_the_inbox_stays_mended_under_a_new_definition(trained):
    trained.send("scoring", "a.csv", TONIGHT.drop("chest_pain"))
    trained.send("scoring", "b.csv", TONIGHT)
    trained.failing_night()
    assert open_kinds(trained) == []

    trained.redefine("range = [18, 110]", "range = [18, 105]")
    trained.night()
    assert trained.one("SELECT count(DISTINCT definition_id) FROM store.models") == 2
    assert (open_kinds(trained), row_verdicts(trained)) == ([], {"P": "use"})


def test_a_file_that_no_night_reads_lowers_the_verdict(trained):
    (folder := trained.workspace.inbox / "heart" / "tonight").mkdir()
    TONIGHT.write_csv(folder / "a.csv")
    trained.night()
    assert "1 file in `inbox/heart/tonight`" in trained.verdict[1]
    assert "tonight/a.csv" in trained.cadrisk("status").out

    folder.rename(folder.with_name("Scoring"))
    trained.night()
    assert (trained.verdict, row_verdicts(trained)) == (("use", ""), {"P": "use"})


@pytest.fixture
def misled(trained):
    """Model 2 has learnt from file 2, and has scored tonight's patients."""
    trained.send("training", "more.csv", patients(200, seed=6, prefix="M"))
    trained.send("scoring", "a.csv", TONIGHT)
    trained.night()
    return trained


def test_scores_that_rest_on_a_withdrawn_file_are_replaced_by_the_next_night(misled):
    misled.cadrisk("models", "promote", 2, "--study", "heart")
    misled.cadrisk("files", "withdraw", 2)
    assert (misled.verdict[0], row_verdicts(misled)) == ("do_not_use", {"P": "do_not_use"})
    assert misled.cadrisk("findings", "acknowledge", 1, "--reason", "no time").status == 1
    assert misled.cadrisk("score", misled.aside(OTHERS), "--study", "heart").status == 1

    misled.night()
    assert misled.sql("SELECT DISTINCT model_id, verdict FROM latest_scores") == [(3, "use")]
    assert (misled.verdict, misled.one("SELECT count(*) FROM latest_scores")) == (("use", ""), 120)
    for command in (("promote", 2), ("rollback",)):
        refused = misled.cadrisk("models", *command, "--study", "heart")
        assert (refused.status, "withdrawn" in refused.err) == (1, True)


def test_with_nothing_to_replace_it_such_a_model_stops_scoring(misled):
    for file_id in (1, 2):
        misled.cadrisk("files", "withdraw", file_id)
    misled.send("scoring", "b.csv", OTHERS)
    misled.night()
    assert (misled.verdict[0], row_verdicts(misled)) == ("do_not_use", {"P": "do_not_use"})
    assert misled.sql("FROM models WHERE is_champion") == []

    misled.cadrisk("files", "accept", 1)
    misled.night()
    assert row_verdicts(misled) == {"O": "use", "P": "use"}


def test_a_withdrawn_outcomes_file_taints_the_model_that_learnt_from_it(trained):
    trained.send("scoring", "a.csv", TONIGHT)
    trained.night()
    trained.send("outcomes", "a.csv", TONIGHT["patient_id", "outcome"])
    trained.send("scoring", "b.csv", OTHERS)
    trained.night()
    trained.cadrisk("files", "withdraw", 3)
    assert row_verdicts(trained) == {"O": "do_not_use", "P": "use"}


def test_withdrawing_rows_that_another_file_has_too_taints_nothing(misled):
    misled.send("training", "again.csv", patients(200, seed=6, prefix="M").reverse())
    misled.night()
    misled.cadrisk("files", "withdraw", 2)
    assert misled.verdict == ("use", "")


def test_rescore_ends_a_list_that_mixes_models(misled):
    misled.cadrisk("models", "rollback", "--study", "heart")
    misled.cadrisk(
        "score", misled.aside(changed(TONIGHT, "P1", age_years=88).head(1)), "--study", "heart"
    )
    assert "59" in misled.cadrisk("rescore", "--study", "heart").out
    assert misled.sql("SELECT model_id, count(*) FROM latest_scores GROUP BY 1") == [(1, 60)]
    assert "0 " in misled.cadrisk("rescore", "--study", "heart").out


def test_a_model_that_is_too_good_to_be_true_has_its_giveaway_named(hospital):
    rows = patients(400, seed=7)
    hospital.send("training", "a.csv", rows.with_columns(exercise_angina="outcome"))
    hospital.night()
    assert hospital.verdict[0] == "do_not_use"
    assert ": `exercise_angina` may give the outcome away" in hospital.verdict[1]


def test_a_pinned_model_keeps_its_own_heading_under_a_changed_definition(trained):
    trained.cadrisk("models", "promote", 1, "--study", "heart")
    label = trained.one("SELECT definition ->> '$.outcome.label' FROM models")
    trained.redefine(f'label = "{label}"', 'label = "stroke"')
    trained.send("scoring", "a.csv", TONIGHT)
    trained.night(documents=True)
    assert open_kinds(trained) == ["outdated_model"]
    assert (f"of {label}" in trained.report(), "of stroke" in trained.report()) == (True, False)


def test_new_edges_and_labels_need_no_retraining_and_old_counts_keep_their_edges(trained):
    trained.send("scoring", "a.csv", TONIGHT)
    trained.night()
    bands = '[[bands]]\nname = "low"\nbelow = 0.37\n[[bands]]\nname = "high"\n'
    trained.redefine(
        '[columns.age_years]\nlabel = "age"', f'{bands}[columns.age_years]\nlabel = "years"'
    )
    trained.night(documents=True)
    assert ("up to 5%" in trained.report(), "under 37%" in trained.report()) == (True, False)

    trained.send("scoring", "b.csv", OTHERS)
    trained.night()
    is_right = "(band = 'low') = (risk < 0.37) AND band IN ('low', 'high')"
    assert trained.one(f"SELECT count(*) FROM scores WHERE file_id = 3 AND {is_right}") == 60
    assert (
        trained.one("SELECT count(*) FROM scores WHERE file_id = 3 AND reason_1 LIKE 'age %'") == 0
    )
    assert trained.one("SELECT count(*), max(run_id) FROM leaderboard") == (1, 1)
    assert trained.verdict == ("use", "")

    trained.cadrisk("rescore", "--study", "heart")
    assert trained.one(f"SELECT count(*) FROM latest_scores WHERE {is_right}") == 120


def test_a_night_that_is_stopped_leaves_pages_and_a_status_that_say_so(trained):
    trained.send("scoring", "a.csv", TONIGHT)
    stopped = mock.patch.object(scoring, "score_new_rows", side_effect=KeyboardInterrupt)
    with stopped, pytest.raises(KeyboardInterrupt):
        trained.night(documents=True)
    index = (trained.workspace.reports / "index.html").read_text()
    for page in (trained.report(), index, trained.cadrisk("status").out):
        assert "do not use" in page.lower()

    trained.night()
    assert (trained.verdict, row_verdicts(trained)) == (("use", ""), {"P": "use"})
