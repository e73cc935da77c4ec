import re
from dataclasses import replace
from datetime import date

import pytest

from cad_tasks.evaluate.cohort.description import CohortDescription
from cad_tasks.evaluate.records import Curves, Performance
from cad_tasks.monitor.night_findings import Failure
from cad_tasks.report.facts import Counts, Facts, File
from cad_tasks.report.pages import card_page
from cad_tasks.report.render import render_html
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
)
from tests.report.reading import night_html, words_of

# Without the charts that these tests do not read.
PLAIN = with_cohort(good_night(leaderboard=None, nights=()), histogram={}, drivers=(), drift=None)


def page_one(facts):
    return words_of(night_html(facts).partition('<div class="new-page">')[0])


def card_html(facts):
    return render_html("card.html", card_page(facts.champion))


def test_page_one_has_all_that_two_minutes_need():
    text = page_one(replace(PLAIN, observed=observed()))
    for expected in (
        "Verdict Use No check found a reason for doubt.",
        "Run 2 9 March 2026, 02:00 UTC Newest data 9 March 2026 Model 1 Blend",
        "512 rows received = 500 scored + 8 quarantined + 4 duplicate + 0 waiting",
        "High 20% or more 125 25.0% +5.0",
        "Champion Cross-validated 4,000 0.73 (0.71 to 0.75)",
        "The published score Observed in training rows 3,900 0.69 (0.67 to 0.71)",
        "known outcome Observed 570 0.71 (0.69 to 0.73)",
        "Blend passed its checks",
    ):
        assert expected in text


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        (quiet_night(PLAIN), "Nothing new arrived tonight. Nobody was scored; the newest scores"),
        (quiet_night(PLAIN), "Patients in each band, as scored on 9 March 2026"),
        (quiet_night(PLAIN), "results were reused"),
        (replace(quiet_night(PLAIN), is_overdue=True), "The feed is overdue"),
        (replace(quiet_night(PLAIN), failures=(Failure("score", "x"),)), "Tonight’s run failed."),
        (with_champion(PLAIN, was_rebuilt=True), "was rebuilt"),
        (with_champion(PLAIN, is_pinned=True), "is pinned"),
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
    for leak in ("87.3", "Patients in each band", "Histogram", "Main drivers", "moved most"):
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


def test_a_hundred_files_make_a_short_table_that_says_so():
    files = tuple(File(f"ward-{number}.csv", "scoring", 5, 5) for number in range(100))
    text = words_of(night_html(replace(PLAIN, files=files)))
    assert text.count("ward-") == 20
    assert "The first 20 of 100" in text


def test_a_learner_that_could_not_run_is_listed_with_its_cause():
    text = words_of(night_html(replace(PLAIN, leaderboard=good_night().leaderboard)))
    assert "k-nearest neighbours. It was stopped after 600 seconds." in text
    assert "The median change with SMOTE is +0.550." in text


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
    page = card_html(with_champion(PLAIN, examined=(date(2019, 4, 17), date(2024, 11, 23))))

    assert re.findall(r'<dt><span class="number">(\w+)</span>', page) == expected
    assert len(expected) == 52
    text = words_of(page)
    assert "17 Ethics For the hospital" in text
    assert "from April 2019 to November 2024" in text
    assert "with 10 folds and seed 0. The libraries were scikit-learn 1.9.0." in text
    assert "history.csv " + "ab" * 32 in text
