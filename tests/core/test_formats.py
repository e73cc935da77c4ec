import math

import pytest

from cad_tasks.core import formats


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (formats.count(1234567), "1,234,567"),
        (formats.decimal(-0.004), "0.00"),
        (formats.decimal(math.nan), "–"),
        (formats.signed(-1.25, 1), "−1.2"),
        (formats.signed(0.01, 1), "0.0"),
        (formats.signed(10, 0), "+10"),
        (formats.percent(0.001), "<1%"),
        (formats.percent(0.999), ">99%"),
        (formats.percent(1), "100%"),
        (formats.measurement(0.012345), "0.0123"),
        (formats.measurement(7040), "7,040"),
        (formats.interval(-0.3, 0.4), "−0.30 to 0.40"),
        (formats.interval(None, 0.4), ""),
        (formats.p_value(0.0004), "<0.001"),
        (formats.listed("abc"), "a, b and c"),
        (formats.listed("abcde", 2), "a, b and 3 more"),
        (formats.threshold(0.075), "7.5%"),
        (formats.threshold(0.07), "7%"),
        (formats.capital("bmi over 25"), "BMI over 25"),
        (formats.capital("pH of blood"), "pH of blood"),
        (formats.sentence("age is too low"), "Age is too low."),
        (formats.sentence("monday.csv is empty."), "monday.csv is empty."),
    ],
)
def test_figures_are_written_as_a_journal_would(text, expected):
    assert text == expected
