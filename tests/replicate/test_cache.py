import operator
from functools import partial
from pathlib import Path

import pytest

from cad_tasks.core.progress import silent
from cad_tasks.core.workers.pool import Failure
from cad_tasks.replicate.cache import run_once


@pytest.fixture
def run(one_worker, tmp_path):
    def run(jobs, progress=silent):
        return run_once(jobs, str, tmp_path / "cache", one_worker, progress)

    return run


@pytest.fixture
def reading(tmp_path):
    """A job whose answer a test can change behind the cache's back."""

    def job(name, text):
        (tmp_path / name).write_text(text)
        return partial(Path.read_text, tmp_path / name)

    return job


def test_an_interrupted_run_goes_on_where_it_stopped(run, reading):
    def interrupt(message):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run({name: reading(name, "first") for name in "abc"}, interrupt)

    told = []
    results = run({name: reading(name, "second") for name in "abc"}, told.append)
    assert results == {"a": "first", "b": "second", "c": "second"}
    assert told == ["1 of 3 were kept from an earlier run", "2 of 3: b", "3 of 3: c"]


def test_a_job_is_known_by_its_content_and_not_by_its_name(run):
    assert run({"a": partial(operator.mul, "x", 2)}) == {"a": "xx"}
    told = []
    assert run(dict.fromkeys("ab", partial(operator.mul, "x", 3)), told.append)["b"] == "xxx"
    assert told == ["1 of 1: a"]


def test_a_failure_spares_the_others_and_is_tried_again(run, reading, tmp_path):
    results = run({"a": partial(Path.read_text, tmp_path / "a"), "b": reading("b", "fine")})
    assert isinstance(results["a"], Failure)
    assert results["b"] == "fine"
    assert run({"a": reading("a", "mended")}) == {"a": "mended"}


def test_a_damaged_entry_is_computed_again(run, reading, tmp_path):
    run({"a": reading("a", "first")})
    (entry,) = (tmp_path / "cache").iterdir()
    entry.write_text('"fir')
    assert run({"a": reading("a", "second")}) == {"a": "second"}
