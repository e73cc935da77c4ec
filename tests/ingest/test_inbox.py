import os

import pytest

from cad_tasks.ingest import inbox
from cad_tasks.ingest.inbox import Inbox, stamp_of, waiting_files


@pytest.fixture
def waits(monkeypatch):
    """Each pause that was asked for, none of which is taken."""
    asked = []
    monkeypatch.setattr(inbox.time, "sleep", asked.append)
    return asked


def test_files_just_copied_are_ready_oldest_first_after_one_wait(tmp_path, waits):
    (tmp_path / "march").mkdir()
    paths = [tmp_path / name for name in ("z.csv", "march/a.xlsx", "b.csv")]
    for age, path in enumerate(paths):
        path.write_text("x")
        os.utime(path, (age, age))
    assert waiting_files(tmp_path) == Inbox(paths, [])
    assert len(waits) == 1
    assert 0 < waits[0] <= inbox.QUIET_SECONDS


def test_locks_hidden_files_and_partial_uploads_are_passed_over(tmp_path, waits):
    names = ["~$a.xlsx", ".~lock.a.csv#", ".DS_Store", "a.csv.part", "A.CSV.TMP", "Thumbs.db"]
    for name in names:
        (tmp_path / name).write_text("x")
    assert waiting_files(tmp_path) == waiting_files(tmp_path / "absent") == Inbox([], [])
    assert not waits


def test_a_growing_file_waits(tmp_path, monkeypatch):
    growing, whole = tmp_path / "a.csv", tmp_path / "b.csv"
    growing.write_text("x")
    whole.write_text("x")
    monkeypatch.setattr(inbox.time, "sleep", lambda seconds: growing.write_text("xy"))
    assert waiting_files(tmp_path) == Inbox([whole], [growing])


def test_a_stalled_copy_waits_and_a_file_being_read_does_not(tmp_path, waits):
    path = tmp_path / "a.csv"
    with path.open("w"):
        assert waiting_files(tmp_path) == Inbox([], [path])
    with path.open():
        assert waiting_files(tmp_path) == Inbox([path], [])


def test_a_stamp_changes_when_a_file_is_replaced_with_its_time_and_size_kept(tmp_path):
    old, new = tmp_path / "a.csv", tmp_path / "b.csv"
    for path in (old, new):
        path.write_text(path.name)
        os.utime(path, (1, 1))
    before = stamp_of(old)
    assert stamp_of(old) == before
    new.replace(old)
    assert stamp_of(old) != before
