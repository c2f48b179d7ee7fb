import subprocess
import tomllib

from tests.support import REPO


def test_every_package_is_listed_for_the_wheel():
    """setuptools finds the packages under each root. Any other file needs a pattern."""
    settings = tomllib.loads((REPO / "pyproject.toml").read_text())["tool"]["setuptools"]
    roots = {name: REPO / folder for name, folder in settings["package-dir"].items()}
    assert set(roots.values()) == {marker.parent for marker in REPO.glob("*/__init__.py")}
    del roots["miner.sample_logs"]  # `make wheel-check` compares the samples one by one
    shipped = {path for root in roots.values() for path in root.rglob("*.py")}
    for package, patterns in settings["package-data"].items():
        folders = roots.values() if package == "*" else [REPO / package.replace(".", "/")]
        shipped.update(path for f in folders for pattern in patterns for path in f.glob(pattern))
    files = {path for root in roots.values() for path in root.rglob("*") if path.is_file()}
    assert {path for path in files - shipped if "__pycache__" not in path.parts} == set()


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
