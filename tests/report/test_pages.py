import re
from dataclasses import replace
from datetime import date

import polars as pl
import pytest

from cad_tasks.evaluate.cohort.description import CohortDescription
from cad_tasks.evaluate.records import Curves, Performance
from cad_tasks.monitor.night_findings import Failure
from cad_tasks.report.facts import BrokenRule, Counts, Dated, Facts, FailedExpectation, File
from cad_tasks.report.pages import card_page
from cad_tasks.report.render import render_html
from cad_tasks.study.card import CardAnswers
from tests.report.examples import (
    EVIDENCE,
    TONIGHT,
    awkward_night,
    first_night,
    full_night,
    good_night,
    observed,
    quiet_night,
    with_champion,
    with_cohort,
    with_decisions,
)
from tests.report.reading import night_html, words_of

# Without the charts that these tests do not read.
PLAIN = with_cohort(good_night(leaderboard=None, nights=()), histogram={}, drivers=(), drift=None)


def page_one(facts):
    return words_of(night_html(facts).partition('<div class="new-page">')[0])


def card_html(facts):
    return render_html("card.html", card_page(facts.champion))


def test_a_pinned_model_is_told_of_once_and_not_as_the_gates_choice():
    text = page_one(with_champion(PLAIN, is_pinned=True, decision="An analyst chose it."))
    assert (text.count("An analyst"), "passed its checks" in text) == (1, False)


def test_page_one_has_all_that_two_minutes_need():
    text = page_one(replace(PLAIN, observed=observed()))
    for expected in (
        "Verdict Use There is no open reason for doubt. The model learnt from 4,000 patients",
        "Run 2 9 March 2026, 02:00 UTC Last file came 9 March 2026 Newest visit November 2025",
        "Model 1 Trained 8 March 2026",
        "512 rows received = 500 scored + 8 quarantined + 4 duplicate + 0 waiting",
        "High 20% or more 125 25.0% +5.0",
        "Among the 40 highest, expect about 17 with the outcome (95% range 11 to 23), against 6",
        "worklists/framingham/run-2.xlsx",
        "The model Cross-validated 4,000 0.73 (0.71 to 0.75)",
        "The published score Observed in training rows 3,900 0.69 (0.67 to 0.71)",
        "known outcome Observed 570 0.71 (0.69 to 0.73)",
        "The standard method passed its checks",
    ):
        assert expected in text


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        (quiet_night(PLAIN), "Nothing new arrived tonight. Nobody was scored; the newest scores"),
        (quiet_night(PLAIN), "Patients in each band, as scored on 9 March 2026"),
        (quiet_night(PLAIN), "no model was trained tonight"),
        (replace(quiet_night(PLAIN), is_overdue=True), "The feed is overdue"),
        (replace(quiet_night(PLAIN), failures=(Failure("score", "x"),)), "Tonight’s run failed."),
        (with_champion(PLAIN, was_rebuilt=True), "was rebuilt"),
        (with_champion(PLAIN, is_pinned=True), "has fixed the choice of model"),
        (with_champion(PLAIN, is_public=True), "patients who are not this hospital’s"),
        (with_champion(PLAIN, sources=()), "patients who are not this hospital’s"),
        (replace(PLAIN, counts=Counts(1, 1)), "1 row received"),
        (replace(PLAIN, observed=observed(is_selective=True)), "Observed, selective"),
        (first_night(counts=Counts(40, waiting=40), gate="Too few events"), "40 waiting"),
        (first_night(gate="too few events"), "Too few events."),
        (Facts("uci", 1, TONIGHT, failures=(Failure("definition", "no `title`"),)), "no title"),
    ],
)
def test_an_unusual_night_says_so_on_page_one(facts, expected):
    assert expected in page_one(facts)


def test_a_tiny_batch_shows_no_band_risk_reason_or_drift():
    tiny = with_cohort(good_night(leaderboard=None), bands={"high": 1}, histogram={43: 1})
    tiny = replace(
        tiny, nights=[replace(night, scored=1, mean_risk=0.873) for night in tiny.nights]
    )
    text = words_of(night_html(tiny))
    assert "1 patient was scored tonight" in text
    assert "not broken down" in text
    for leak in (
        "87.3",
        "Patients in each band",
        "Histogram",
        "Main drivers",
        "moved most",
        "November",
        "highest",
    ):
        assert leak not in text


def test_undefined_figures_are_explained_and_never_printed_as_none():
    one_class = Performance(n_rows=40, note="AUC is undefined with one class only")
    bare = EVIDENCE.model_copy(update={"performance": one_class, "curves": Curves()})
    facts = replace(PLAIN, observed=observed(pooled=one_class, curves=Curves(), models=()))
    facts = with_champion(facts, evidence=bare, description=CohortDescription(n_rows=40))
    assert "AUC is undefined with one class only" in page_one(facts)
    for page in (
        night_html(facts),
        card_html(facts),
        card_html(with_champion(facts, evidence=None)),
    ):
        assert not re.search(r"\b(None|nan)\b", words_of(page))


def test_among_a_hundred_files_those_with_faults_are_named_first_and_the_rest_add_up():
    files = [File(f"ward-{n}.csv", "scoring", 50, 50, extra_columns=("bed",)) for n in range(100)]
    files[70], files[90] = (
        File("few.csv", "scoring", 50, 48, 2),
        File("many.csv", "scoring", 50, 9, 41),
    )
    facts = replace(
        PLAIN,
        files=files,
        broken_rules=[
            BrokenRule(name, "sex", "no such code", n)
            for name, n in (("few.csv", 2), ("many.csv", 41))
        ],
        failed_expectations=[FailedExpectation("ward-99.csv", "warning", "It is short.")],
    )
    text = words_of(night_html(facts))
    assert "Excluded many.csv scoring 50 9 41 0 0 few.csv scoring 50 48 2 0 0 ward-99.csv" in text
    assert "91 other files 4,550 4,550 0 0 0" in text
    assert "many.csv No such code sex 41 few.csv No such code sex 2" in text
    assert text.count("never used: bed") == 1


def test_the_morning_report_has_none_of_the_programs_own_words():
    text = words_of(night_html(quiet_night(full_night())))
    assert not re.findall("champion|gate|blend|leaderboard", text, re.IGNORECASE)


def test_decisions_are_shown_beside_the_clinical_score_and_by_group():
    facts = with_champion(PLAIN, evidence=with_decisions(PLAIN.study))
    night, card = words_of(night_html(facts)), words_of(card_html(facts))
    for text in (night, card):
        assert "20%, model 320 120 80 200 clinical score 400 125 75 275" in text
        assert "Up into the high band 200 52 26.2%" in text
        assert "By sex, flagging from 20% finds between 19% (Women) and 43% (Men)." in text
    assert "Women 19% (17 to 21) 19% (17 to 21)" in card
    assert "Clinical score Flag everyone" in card
    assert (
        "flag 320, find 120 with the outcome and miss 80. The published score would flag 400"
        in card
    )
    assert "Measurements and predicted risk" in card


def test_a_threshold_is_never_rounded():
    own = EVIDENCE.performance.model_copy(update={"net_benefit_threshold": 0.075})
    text = words_of(
        card_html(with_champion(PLAIN, evidence=EVIDENCE.model_copy(update={"performance": own})))
    )
    assert "Net benefit at 7.5%" in text
    assert "Study’s threshold, 7.5%" in text


def test_the_card_dates_only_the_rows_that_have_dates():
    dated = Dated(1000, date(2019, 4, 17), date(2024, 11, 23))
    text = words_of(card_html(with_champion(PLAIN, evidence=None, dated=dated)))
    assert "Only 1,000 of the 4,000 patients have a date. Those were examined from April" in text


def test_every_question_for_the_hospital_has_its_answer_in_the_study():
    answers = {key: f"<{key}>" for key in CardAnswers.model_fields}
    text = words_of(card_html(with_champion(PLAIN, evidence=None, answers=CardAnswers(**answers))))
    assert re.findall("The hospital says (<.*?>)", text) == list(answers.values())
    assert "For the hospital" not in text
    assert "yet to answer 25 items" in words_of(card_html(with_champion(PLAIN, evidence=None)))


def test_a_learner_that_could_not_run_is_listed_with_its_cause():
    text = words_of(night_html(replace(PLAIN, leaderboard=good_night().leaderboard)))
    assert "k-nearest neighbours. It was stopped after 600 seconds." in text
    assert "The median change with SMOTE is +0.550." in text


def test_learners_that_share_a_cause_are_told_together_and_no_table_is_all_dashes():
    board = good_night().leaderboard
    none_ran = board.with_columns(log_loss=pl.lit(None, pl.Float64), problem=pl.lit("too few"))
    one_ran = pl.concat([board.filter(learner="blend"), none_ran.remove(learner="blend")])

    assert words_of(night_html(replace(PLAIN, leaderboard=one_ran))).lower().count("too few.") == 1
    assert "Tonight’s training" not in words_of(night_html(replace(PLAIN, leaderboard=none_ran)))


@pytest.mark.parametrize(
    ("study", "own", "foreign"),
    [
        ("framingham", "within ten years", r"narrowed|angiograph|diagnostic|prevalence|probabilit"),
        ("uci", "narrowed coronary artery", r"ten.year|follow-up|horizon|prognostic|\bevents?\b"),
    ],
)
def test_the_two_questions_never_get_each_others_words(study, own, foreign):
    facts = full_night(study)
    for text in (words_of(night_html(facts)), words_of(card_html(facts))):
        assert own in text
        assert not re.findall(foreign, text, re.IGNORECASE)


def test_text_from_a_file_stays_text():
    text = 'A <i>tag</i> & "$x^2$" {{ 7 * 7 }} </style> 年齢'
    facts = awkward_night(text)
    for page in (night_html(facts), card_html(facts)):
        assert "<i>" not in page
        assert page.count("</style>") == page.count("<style")
        assert text in words_of(page)
    assert (
        '>A &lt;i&gt;tag&lt;/i&gt; &amp; "$x^2$"'
        in re.search("<svg.*</svg>", night_html(facts), re.S)[0]
    )


def test_a_control_character_in_a_label_does_not_stop_a_chart():
    assert "Age at visit</text>" in night_html(awkward_night("age\x0bat\x00visit"))


def test_the_card_has_every_tripod_item_in_order():
    sub_items = {3: "abc", 5: "ab", 6: "abc", 8: "abc", 9: "abc", 12: "abcdefg", 18: "abcdef"}
    sub_items |= {20: "abc", 23: "ab", 27: "abc"}
    expected = [f"{item}{sub}" for item in range(1, 28) for sub in sub_items.get(item, [""])]
    page = card_html(with_champion(PLAIN, dated=Dated(4000, date(2019, 4, 17), date(2024, 11, 23))))

    assert re.findall(r'<dt><span class="number">(\w+)</span>', page) == expected
    assert len(expected) == 52
    text = words_of(page)
    assert "17 Ethics For the hospital" in text
    assert "from April 2019 to November 2024" in text
    assert "with 10 folds and seed 0. The libraries were scikit-learn 1.9.0." in text
    assert "history.csv Training " + "ab" * 32 in text
