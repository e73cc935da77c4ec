import base64
import os
import re
import stat
import subprocess
import sys
import tempfile
from dataclasses import replace

import pypdf
import pytest

from cad_tasks.core.errors import CadriskError
from cad_tasks.evaluate.records import Curves
from cad_tasks.monitor.night_findings import Failure
from cad_tasks.report import render, write
from cad_tasks.report.facts import Counts, Night
from cad_tasks.report.render import FONTS, render_pdf
from tests.report.examples import (
    EVIDENCE,
    TONIGHT,
    YESTERDAY,
    first_night,
    full_night,
    good_night,
    observed,
    quiet_night,
    verdict_on,
    with_champion,
)
from tests.report.reading import pages_of, words_of


def write_night(facts, reports):
    write.write_report(facts, verdict_on(facts), reports)
    return reports / facts.study_name


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    folder, facts = tmp_path_factory.mktemp("reports"), full_night("alizadeh")
    write_night(quiet_night(facts), folder)
    write.write_model_card(facts.champion, folder)
    write.write_index([Night("alizadeh", 3, TONIGHT)], folder, champion_ids=[1])
    return folder


@pytest.fixture(scope="module")
def full_pdf(reports):
    return reports / "alizadeh" / "models" / "model-1.pdf"


def test_a_night_without_training_takes_three_pages_and_the_boards_part_of_a_card_one(
    reports, full_pdf
):
    assert len(pages_of(reports / "alizadeh" / "latest.pdf")) == 3
    first, second, *_ = pages_of(full_pdf)
    assert "What is still open?" in first
    assert "Performance These figures come from" in second


def test_each_page_links_to_the_others_and_no_pdf_to_a_file(reports):
    index, card = reports / "index.html", reports / "alizadeh" / "models" / "model-1.html"
    latest, own = (
        reports / "alizadeh" / "latest.html",
        reports / "alizadeh" / "run-3" / "report.html",
    )
    for page, wanted in {
        latest: {index, card},
        own: {index, card},
        card: {index, latest},
        index: {own, card},
    }.items():
        links = re.findall(r'<a href="([^#"]+html)"', page.read_text())
        assert {(page.parent / link).resolve() for link in links} == wanted
    assert "Model 1, in use" in words_of(index.read_text())
    assert not any(
        "/A" in link.get_object()
        for page in pypdf.PdfReader(latest.with_suffix(".pdf")).pages
        for link in page.get("/Annots", ())
    )


def test_every_page_marks_synthetic_patients_and_says_what_cadrisk_is_not(full_pdf):
    pages = pages_of(full_pdf)
    assert len(pages) > 5
    for page in pages:
        assert "SYNTHETICPATIENTS" in page.replace(" ", "")
        assert "not a certified medical device" in page


def test_the_pdf_is_tagged_and_each_chart_is_vector_with_a_text_alternative(full_pdf):
    def alternatives(node):
        node = node.get_object() if isinstance(node, pypdf.generic.IndirectObject) else node
        if isinstance(node, list):
            return [text for child in node for text in alternatives(child)]
        if not isinstance(node, dict):
            return []
        return [node.get("/Alt")] if node.get("/S") == "/Figure" else alternatives(node.get("/K"))

    reader = pypdf.PdfReader(full_pdf)
    found = alternatives(reader.root_object["/StructTreeRoot"])
    assert len(found) == full_pdf.with_suffix(".html").read_text().count("<figure>") > 15
    assert all(text and len(text) > 30 for text in found)
    assert not any(page.images for page in reader.pages)


def test_no_table_of_the_widest_study_is_cut_by_a_page_break(full_pdf):
    # A table that is cut repeats its heads on the next page, with no caption above them.
    for page in pages_of(full_pdf):
        assert page.count("Chi-squared P") == page.count("characteristics: categories")
        assert page.count("Missing P") == page.count("characteristics: measurements")


@pytest.mark.parametrize("stages", [("score",), ("score", "load", "train", "monitor")])
def test_a_crowded_page_one_is_still_one_page(tmp_path, stages):
    long = "A sentence that goes on and on about what went wrong in the night. " * 20
    facts = good_night("alizadeh", observed=observed(curves=Curves()), leaderboard=None)
    facts = with_champion(facts, evidence=EVIDENCE.model_copy(update={"curves": Curves()}))
    facts = replace(
        with_champion(facts, is_pinned=True, was_rebuilt=True, learner="hevo", smote=True),
        study=facts.study.model_copy(update={"title": long}),
        failures=tuple(Failure(stage, long) for stage in stages),
        counts=Counts(12_345_678, 10_000_000, 1_345_678, 1_000_000),
        gate=long,
        results_reused=True,
        nights=(),
    )
    first, second, *_ = pages_of(write_night(facts, tmp_path) / "latest.pdf")
    assert "was rebuilt." in first
    assert "The scores Of the 500 patients" in second


def test_latest_follows_the_newest_run_and_keeps_its_permissions(tmp_path):
    umask = os.umask(0o027)
    try:
        folder = write_night(first_night(), tmp_path)
        (folder / "latest.pdf").chmod(0o664)
        write_night(replace(first_night(), run_id=2), tmp_path)
    finally:
        os.umask(umask)

    assert "RUN 1" in pages_of(folder / "run-1" / "report.pdf")[0]
    for suffix, mode in ((".html", 0o640), (".pdf", 0o664)):
        latest = folder / f"latest{suffix}"
        own = (folder / "run-2" / f"report{suffix}").read_bytes()
        assert latest.read_bytes() == own.replace(b'href="../../', b'href="../')
        assert stat.S_IMODE(latest.stat().st_mode) == mode


WITHOUT_PANGO = """
import sys, cffi, pathlib
from cad_tasks.report.render import write_document

real = cffi.FFI.dlopen
cffi.FFI.dlopen = lambda ffi, name, flags=0: real(ffi, name.replace("pango", "absent"), flags)
write_document("base.html", {}, [pathlib.Path(sys.argv[1])])
"""


def test_without_pango_the_html_goes_out_and_yesterdays_pdf_does_not(tmp_path):
    (tmp_path / "latest.pdf").write_text("yesterday")
    command = [sys.executable, "-c", WITHOUT_PANGO, tmp_path / "latest"]
    finished = subprocess.run(command, capture_output=True, text=True, check=False)

    assert re.search("NoPdfError: .* Install `libpango-1.0-0`", finished.stderr)
    assert finished.stdout == ""
    assert [path.name for path in tmp_path.iterdir()] == ["latest.html"]


def test_a_report_that_cannot_be_written_takes_yesterdays_out_of_latest(tmp_path):
    folder = write_night(first_night(), tmp_path)
    (folder / "run-2").write_text("a file where the folder should go")
    with pytest.raises(OSError, match="run-2"):
        write_night(replace(first_night(), run_id=2), tmp_path)
    assert sorted(path.name for path in folder.iterdir()) == ["run-1", "run-2"]


def test_a_card_is_written_once_but_a_missing_pdf_is_made_up(tmp_path, monkeypatch):
    def no_pdf(html):
        raise CadriskError("No PDF was made.")

    champion = with_champion(good_night(), evidence=None).champion
    card = tmp_path / "framingham" / "models" / "model-1.pdf"
    with monkeypatch.context() as patch, pytest.raises(CadriskError):  # noqa: PT012
        patch.setattr(render, "render_pdf", no_pdf)
        write.write_model_card(champion, tmp_path)
    write.write_model_card(champion, tmp_path)
    assert "for a governance board" in pages_of(card)[0]

    first = card.stat().st_ino, card.stat().st_mtime_ns
    write.write_model_card(champion, tmp_path)
    assert (card.stat().st_ino, card.stat().st_mtime_ns) == first


def test_the_index_links_only_to_what_exists_with_the_newest_night_first(tmp_path):
    present = ["uci/run-1/report.html", "uci/run-2/report.pdf", "uci/models/model-3.html"]
    for name in present:
        render.write_file(tmp_path / name, b"")
    nights = [
        Night("uci", 1, YESTERDAY, 40, verdict="use"),
        Night("heart", 1, YESTERDAY, verdict="do_not_use"),
        Night("uci", 2, TONIGHT, 50, verdict="caution"),
    ]
    write.write_index(nights, tmp_path)

    page = (tmp_path / "index.html").read_text()
    assert set(re.findall(r'<a href="([^#"]+)"', page)) == set(present)
    assert "heart 8 March 2026 Do not use 0 0 uci 9 March 2026 Use with caution" in words_of(page)


def test_printing_a_pdf_leaves_no_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    font = (FONTS / "source-sans-3-400.woff").read_bytes()
    face = f"font-family: own; src: url(data:font/woff;base64,{base64.b64encode(font).decode()})"
    render_pdf(f"<style>@font-face {{ {face} }}</style><p style='font-family: own'>Text</p>")
    assert list(tmp_path.iterdir()) == []
