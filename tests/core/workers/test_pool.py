import fcntl
import os
import subprocess
import sys
import threading

import psutil
import pytest

from cad_tasks.core.errors import CadriskError
from cad_tasks.core.settings import Compute
from cad_tasks.core.workers.pool import MAX_BATCHES, Failure, open_workers
from tests.core.workers import faults
from tests.core.workers.cluster import REPOSITORY, wait_until


@pytest.fixture
def workers():
    with open_workers(Compute(cores=2)) as workers:
        yield workers


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_slow_job_keeps_its_place_without_holding_up_the_rest(workers, tmp_path):
    first, second, last = (tmp_path / name for name in ("first", "second", "last"))
    jobs = [(first, last), *[(second, second)] * 8, (last, last)]
    assert list(workers.run(faults.meet, jobs, 60)) == ["first", *["second"] * 8, "last"]


def test_processes_are_kept_between_calls_and_ended_on_the_way_out():
    with open_workers(Compute(cores=2)) as workers:
        pids = {pid for _ in range(3) for pid in workers.run(faults.process_id, range(4), 60)}
    assert 1 <= len(pids) <= 2
    assert os.getpid() not in pids
    assert all(map(has_ended, pids))


def test_a_job_that_hangs_or_dies_fails_alone(workers):
    one, hung, two, died, three = workers.run(faults.act, [1, "hang", 2, "die", 3], timeout=1)
    assert (one, two, three) == (1, 2, 3)
    assert hung == Failure("stopped at the time limit of 1 seconds")
    assert "died" in died.problem


def test_a_job_whose_process_is_killed_once_is_tried_again(workers, tmp_path):
    assert list(workers.run(faults.die_once, [tmp_path / "tried"], 60)) == ["survived"]


def test_sending_an_answer_is_outside_the_time_limit(workers):
    assert list(workers.run(faults.interrupt_the_answer, [2], timeout=1)) == [bytes(2_000_000)]


def test_a_process_killed_while_it_sends_its_answer_does_not_hang_the_pool(workers):
    (died,) = workers.run(faults.interrupt_the_answer, ["die"], 60)
    assert "died" in died.problem
    assert list(workers.run(faults.act, [1], 60)) == [1]


def test_a_process_killed_while_idle_is_replaced(workers):
    (pid,) = workers.run(faults.process_id, [0], 60)
    psutil.Process(pid).kill()
    more_than_a_pipe_holds = bytes(5_000_000)
    assert list(workers.run(len, [more_than_a_pipe_holds, [1, 2]], 60)) == [5_000_000, 2]


def test_a_worker_has_one_thread_and_imports_nothing_from_the_current_folder(tmp_path, monkeypatch):
    (tmp_path / "joblib.py").write_text("raise SystemExit('an inbox is no library')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    with open_workers(Compute(cores=1)) as workers:
        assert list(workers.run(faults.thread_counts, [0], 60)) == [{1}]


def test_what_a_library_raises_or_prints_is_not_repeated(workers, capfd):
    (failure,) = workers.run(faults.act, [faults.MARKER], 60)
    assert failure.problem.startswith("unexpected ValueError")
    with pytest.raises(CadriskError, match="unexpected ValueError") as caught:
        list(workers.stream(float, ["1", faults.MARKER]))
    assert caught.value.__context__ is None
    assert faults.MARKER not in f"{failure} {caught.value} {capfd.readouterr()}"


def test_a_result_that_cannot_travel_is_a_failure(workers):
    (result,) = workers.run(lambda _: threading.Lock(), [0], 60)
    assert result.problem.startswith("unexpected TypeError")


def test_leaving_early_ends_a_job_in_progress(tmp_path):
    signature = tmp_path / "pid"

    def jobs():
        yield signature
        wait_until(lambda: signature.exists() and signature.read_text())
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), open_workers(Compute(cores=2)) as workers:
        list(workers.run(faults.sign_and_hang, jobs(), None))
    assert has_ended(int(signature.read_text()))


def test_a_busy_worker_ends_when_its_parent_is_killed(tmp_path):
    signature = tmp_path / "pid"
    script = """
import sys
from cad_tasks.core.settings import Compute
from cad_tasks.core.workers.pool import open_workers
from tests.core.workers.faults import sign_and_hang
with open_workers(Compute(cores=1)) as workers:
    list(workers.run(sign_and_hang, sys.argv[1:], None))
"""
    with subprocess.Popen([sys.executable, "-c", script, signature], cwd=REPOSITORY) as parent:
        try:
            pid = int(wait_until(lambda: signature.exists() and signature.read_text()))
            assert not has_ended(pid)
        finally:
            parent.kill()
    assert wait_until(lambda: has_ended(pid))


def test_a_worker_does_not_hold_its_parents_file_lock(workers, tmp_path):
    with (tmp_path / "lock").open("w") as held:
        os.set_inheritable(held.fileno(), True)
        fcntl.flock(held, fcntl.LOCK_EX)
        (pid,) = workers.run(faults.process_id, [0], 60)
    with (tmp_path / "lock").open("w") as again:
        fcntl.flock(again, fcntl.LOCK_EX | fcntl.LOCK_NB)
    assert not has_ended(pid)


def test_a_stream_keeps_order_reads_little_ahead_and_starts_no_process():
    read = []

    def batches():
        for number in range(50):
            read.append(number)
            yield number

    with open_workers(Compute(cores=64)) as workers:
        for number, result in enumerate(workers.stream(lambda n: (n, os.getpid()), batches())):
            assert result == (number, os.getpid())
            assert len(read) <= number + 1 + MAX_BATCHES
    assert number == 49
