import os

import pytest

from cad_tasks.core.errors import RefusalError
from cad_tasks.ingest import inbox
from cad_tasks.ingest.inbox import Inbox, role_files, stamp_of, stray_files
from tests.ingest.cohort_files import load


def waiting_files(folder):
    return inbox.waiting_files(folder.parent, "scoring")


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "heart/scoring").mkdir(parents=True)
    return tmp_path / "heart/scoring"


@pytest.fixture
def waits(monkeypatch):
    """Each pause that was asked for, none of which is taken."""
    asked = []
    monkeypatch.setattr(inbox.time, "sleep", asked.append)
    return asked


def test_files_just_copied_are_ready_oldest_first_after_one_wait(folder, waits):
    (folder / "march").mkdir()
    paths = [folder / name for name in ("z.csv", "march/a.xlsx", "b.csv")]
    for age, path in enumerate(paths):
        path.write_text("x")
        os.utime(path, (age, age))
    assert waiting_files(folder) == Inbox(paths, [])
    assert len(waits) == 1
    assert 0 < waits[0] <= inbox.QUIET_SECONDS


def test_locks_hidden_files_and_partial_uploads_are_passed_over(folder, waits):
    names = ["~$a.xlsx", ".~lock.a.csv#", ".DS_Store", "a.csv.part", "A.CSV.TMP", "Thumbs.db"]
    for name in names:
        (folder / name).write_text("x")
    assert waiting_files(folder) == waiting_files(folder / "absent/scoring") == Inbox([], [])
    assert not waits


def test_a_growing_file_waits(folder, monkeypatch):
    growing, whole = folder / "a.csv", folder / "b.csv"
    growing.write_text("x")
    whole.write_text("x")
    monkeypatch.setattr(inbox.time, "sleep", lambda seconds: growing.write_text("xy"))
    assert waiting_files(folder) == Inbox([whole], [growing])


def test_a_stalled_copy_waits_and_a_file_being_read_does_not(folder, waits):
    path = folder / "a.csv"
    with path.open("w"):
        assert waiting_files(folder) == Inbox([], [path])
    with path.open():
        assert waiting_files(folder) == Inbox([path], [])


def test_a_stamp_changes_when_a_file_is_replaced_with_its_time_and_size_kept(folder):
    old, new = folder / "a.csv", folder / "b.csv"
    for path in (old, new):
        path.write_text(path.name)
        os.utime(path, (1, 1))
    before = stamp_of(old)
    assert stamp_of(old) == before
    new.replace(old)
    assert stamp_of(old) != before


def put(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("x")
    return [root / name for name in names]


def test_a_roles_folder_may_be_spelt_as_people_spell_it(tmp_path):
    *to_score, outcomes = put(tmp_path / "heart", "Scoring/a.csv", "scoring/b.csv", "outcome/c.csv")
    assert role_files(tmp_path / "heart", "scoring") == to_score
    assert role_files(tmp_path / "heart", "outcomes") == [outcomes]
    assert role_files(tmp_path / "heart", "training") == stray_files(tmp_path) == []


def test_a_linked_folder_is_read_once_and_a_link_back_is_not_followed(tmp_path):
    put(tmp_path, "share/ward/a.csv", "inbox/heart/scoring/b.csv", "inbox/heart/training/c.csv")
    scoring = tmp_path / "inbox/heart/scoring"
    (scoring / "link").symlink_to(tmp_path / "share")
    (scoring / "link again").symlink_to(tmp_path / "share")
    (scoring / "up").symlink_to(scoring.parent)
    (tmp_path / "share/ward/loop").symlink_to(tmp_path / "share")
    assert role_files(scoring.parent, "scoring") == [scoring / "b.csv", scoring / "link/ward/a.csv"]
    assert stray_files(tmp_path / "inbox") == []


def test_what_no_role_reads_is_named(tmp_path):
    strays = put(tmp_path, "a.csv", "heart/b.csv", "heart/new/march/c.csv", "heart/training")
    put(tmp_path, "heart/scoring/d.csv", "heart/.DS_Store", "heart/new/e.csv.part")
    (unmounted := tmp_path / "heart/scoring/share").symlink_to(tmp_path / "absent")
    assert stray_files(tmp_path) == sorted([*strays, unmounted])


def test_a_file_past_the_size_limit_is_not_read_to_be_hashed(tmp_path, monkeypatch):
    with (path := tmp_path / "huge.csv").open("wb") as file:
        file.truncate(21 * 10**9)
    monkeypatch.delattr(inbox.hashlib, "file_digest")
    assert inbox.sha256_of(path) == inbox.sha256_of(path)
    with pytest.raises(RefusalError, match="more than 20 GB"):
        load(path)
