"""Turns a template into one self-contained HTML file, and that same HTML into a tagged PDF."""

import base64
import contextlib
import functools
import inspect
import itertools
import os
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import jinja2
from markupsafe import Markup, escape

from cad_tasks import SHIPPED
from cad_tasks.core import formats
from cad_tasks.core.atomic import replacing
from cad_tasks.core.errors import CadriskError
from cad_tasks.core.small_groups import SMALL_GROUP
from cad_tasks.monitor.verdict import WORDS

TEMPLATES = SHIPPED / "reports"
FONTS = TEMPLATES / "fonts"
FORMATS = (".html", ".pdf")


class NoPdfError(CadriskError):
    """The HTML was written, and its PDF could not be."""


def write_document(
    template: str, context: Mapping[str, object], stems: Sequence[Path], root: Path | None = None
) -> None:
    """Put STEM.html and STEM.pdf in place for each stem. Links between documents start at `root`.

    If the PDF cannot be made, the HTML is still written, with no older PDF left beside it to be
    taken for its twin, and the error is then raised.
    """
    pages = {
        stem: render_html(
            template, {**context, "root": root and os.path.relpath(root, stem.parent)}
        )
        for stem in stems
    }
    pdfs = [stem.with_suffix(".pdf") for stem in stems]
    try:
        pdf = render_pdf(pages[stems[0]])
        for path in pdfs:
            write_file(path, pdf)
    except BaseException:
        for path in pdfs:
            path.unlink(missing_ok=True)
        raise
    finally:
        for stem, html in pages.items():
            write_file(stem.with_suffix(".html"), html.encode())


def render_html(template: str, context: Mapping[str, object]) -> str:
    numbers = {"figure": itertools.count(1), "table": itertools.count(1)}
    page = _environment().get_template(template)
    return page.render(context, next_number=lambda kind: next(numbers[kind]))


def render_pdf(html: str) -> bytes:
    try:
        # Without Pango, WeasyPrint prints advice on standard output, which is kept for results.
        with contextlib.redirect_stdout(sys.stderr):
            import weasyprint
    except OSError:
        raise NoPdfError(
            "No PDF was made, because the Pango library is missing. Install `libpango-1.0-0` and "
            "`libpangoft2-1.0-0` (Debian, Ubuntu) or `pango` (Fedora, Homebrew). "
            "The HTML report was written."
        ) from None
    from weasyprint.text.fonts import FontConfiguration

    fetcher, fonts = weasyprint.URLFetcher(allowed_protocols={"data"}), FontConfiguration()
    # A PDF travels alone, so it keeps no link to the files around it.
    html = re.sub(r'<a href="[^#"][^"]*"', "<a", html)
    try:
        document = weasyprint.HTML(string=html, url_fetcher=fetcher)
        pdf: bytes = document.write_pdf(pdf_variant="pdf/ua-1", font_config=fonts)
    finally:
        # Nothing else removes its temporary folder, and the collector may never come to it.
        fonts.__del__()
    return pdf


def write_file(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as temporary:
        temporary.write_bytes(content)


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        extensions=["jinja2.ext.do"],
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        lstrip_blocks=True,
    )
    environment.filters.update(inspect.getmembers(formats, inspect.isfunction))
    environment.filters["with_code"] = _with_code
    environment.globals.update(
        font_data=_font_data, root=None, small_group=SMALL_GROUP, verdict_words=WORDS
    )
    return environment


def _with_code(text: str) -> Markup:
    """Our messages put commands and names in backticks, which a page shows as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def _font_data(name: str) -> str:
    return base64.b64encode((FONTS / f"{name}.woff").read_bytes()).decode()
