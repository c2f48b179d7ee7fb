"""Lay the packaged samples out as a project."""

from importlib import resources
from pathlib import Path

from authoring.project.config import CONFIG_NAME
from miner.errors import TrigmineError

_FOLDERS = {"skills": "skills", "obs": "logs"}

# Written first and removed last, so a copy that was cut short is finished by the next run.
_UNFINISHED = ".trigmine-demo-unfinished"
_MARK = "# Written by `trigmine demo`."
_CONFIG = f"""\
{_MARK} The skills and logs here are synthetic.
# Paths are relative to this file. An option on the command line wins over its key here.

skills: skills
logs: logs            # a file, folder or glob, or a list of them

# since: 30d          # a date, a week (2026-W18), or days back from the newest request
# until: 2026-W22
# tenant: acme
# similarity: 0.8     # how alike two phrases must be to count as one
# min_users: 2        # hide phrases that fewer people typed

# Details of your own to mask, besides emails, phone numbers, keys and the like:
# mask:
#   customer: 'CUST-\\d{{6}}'
"""


def copy_samples(project: Path) -> bool:
    """Fill a new or empty folder. False if it holds the demo already; no file is overwritten."""
    unfinished = project / _UNFINISHED
    if not unfinished.exists():
        if _holds_demo(project):
            return False
        if project.exists() and (not project.is_dir() or any(project.iterdir())):
            raise TrigmineError(
                f"{project} exists and is not a demo folder, so nothing was written. "
                "Name a new or empty folder: trigmine demo DIR"
            )
    project.mkdir(parents=True, exist_ok=True)
    unfinished.touch()
    packaged = Path(str(resources.files("miner.sample_logs")))
    for source, target in _FOLDERS.items():
        for file in sorted((packaged / source).rglob("*")):
            if file.is_file():
                copy = project / target / file.relative_to(packaged / source)
                _create(copy, file.read_bytes())
    _create(project / CONFIG_NAME, _CONFIG.encode())
    unfinished.unlink()
    return True


def _holds_demo(project: Path) -> bool:
    config = project / CONFIG_NAME
    return config.is_file() and _MARK.encode() in config.read_bytes()


def _create(path: Path, content: bytes) -> None:
    if path.exists():
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    partial.write_bytes(content)
    partial.replace(path)
