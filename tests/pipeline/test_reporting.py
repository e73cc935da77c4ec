"""What each night's report and worklist cover."""

from unittest import mock

import polars as pl
import pytest

from cad_tasks.pipeline import reporting
from tests.hospital import changed, patients

TONIGHT = patients(30, seed=1)


def worklist(hospital, run_id):
    rows = pl.read_excel(
        hospital.workspace.worklist_file("heart", run_id), read_options={"header_row": 2}
    )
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
