import re
import subprocess
import tomllib

import pytest

from authoring.cli.main import COMMANDS
from authoring.project.config import read_config
from tests.support import REPO, run_cli


def test_every_package_is_listed_for_the_wheel():
    listed = tomllib.loads((REPO / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    on_disk = {
        ".".join(module.parent.relative_to(REPO).parts)
        for top in ("authoring", "miner")
        for module in (REPO / top).rglob("*.py")
    }
    assert sorted(listed) == sorted(on_disk | {"miner.sample_logs"})


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_is_documented(command):
    manual = "".join(page.read_text("utf-8") for page in (REPO / "docs").glob("*.md"))
    options = set(re.findall(r"^  (--[a-z-]+)", run_cli(command, "--help").stdout, re.MULTILINE))
    assert {option for option in options if option not in manual} == set()


def test_the_documented_configuration_is_valid(tmp_path):
    page = (REPO / "docs/configuration.md").read_text("utf-8")
    path = tmp_path / "trigmine.yaml"
    path.write_text(page.split("```yaml\n")[1].split("```")[0])
    assert read_config(path).mask == (("customer", r"CUST-\d{6}"),)


def test_make_explains_a_python_that_is_too_old(tmp_path):
    old = tmp_path / "python3.9"
    old.write_text('#!/bin/sh\n[ "$1" = -V ] && echo "Python 3.9.2" || exit 1\n')
    old.chmod(0o755)
    command = ["make", "-C", REPO, "demo", f"PYTHON={old}", f"VENV={tmp_path / 'venv'}"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 2
    assert "needs Python 3.11 or newer" in result.stderr
    assert "is Python 3.9.2" in result.stderr
    assert not (tmp_path / "venv").exists()
