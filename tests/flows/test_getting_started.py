"""Types the commands of docs/getting-started.md into a shell, and reads what the page promises."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[2] / "docs" / "getting-started.md").read_text()


def blocks(language):
    return "".join(re.findall(f"```{language}\n(.*?)```", PAGE, re.DOTALL))


@pytest.mark.slow
def test_the_commands_print_what_the_page_shows(prefect_server, tmp_path):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    printed = subprocess.check_output(
        ["sh", "-ec", blocks("sh")], cwd=tmp_path, env=os.environ | {"PATH": path}, text=True
    )

    shown = blocks("text").splitlines()
    assert shown
    for line in shown:
        assert " ".join(line.split()) in " ".join(printed.split())
    for named in re.findall(r"`((?:reports|worklists)/\S+)`", PAGE):
        assert (tmp_path / "clinic" / named).exists()
