"""What a reader finds in a document."""

import html
import re

import pypdf

from cad_tasks.report.pages import night_page
from cad_tasks.report.render import render_html
from tests.report.examples import verdict_on


def night_html(facts):
    return render_html("night.html", night_page(facts, verdict_on(facts)) | {"root": "."})


def words_of(page):
    """All the text of an HTML page, charts included, on one line."""
    tags = re.compile(r"<style.*?</style>|<[^>]+>", re.DOTALL)
    return " ".join(html.unescape(tags.sub(" ", page)).split())


def pages_of(pdf):
    return [" ".join(page.extract_text().split()) for page in pypdf.PdfReader(pdf).pages]
