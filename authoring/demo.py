"""The packaged samples, laid out as a project for the demo."""

import csv
from collections.abc import Callable
from importlib import resources
from pathlib import Path

from authoring.config_file import CONFIG_NAME
from authoring.files import create_file
from authoring.workspace import Workspace
from miner.errors import TrigmineError
from miner.text.keys import key_of

ROUTER = "python:router:route"
SKILL = "task-audit"
# Two sentences to add to its description. The sample router follows what a description quotes.
WORSE_EDIT = 'Also use for "a task" or a "ticket".'
BETTER_EDIT = 'Also use for "look over", "proofread", "audit the tasks" or "written well".'
_ROUTER_FILE = "router.py"
_FOLDERS = {"skills": "skills", "obs": "logs", "prompts": "transcripts"}

# Written first and removed last, so a copy that was cut short is finished by the next run.
_UNFINISHED = ".trigmine-demo-unfinished"
_HEADER = "# Written by `trigmine demo`."
_CONFIG = f"""\
{_HEADER} The skills and logs here are synthetic.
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
    """Copy the samples into a new or empty folder. No file is overwritten.

    Returns False if the folder already holds the demo.
    """
    packaged = Path(str(resources.files("miner.sample_logs")))
    router = (packaged / _ROUTER_FILE).read_bytes()
    unfinished = project / _UNFINISHED
    if not unfinished.exists():
        if _holds_demo(project):
            _create(project / _ROUTER_FILE, router)  # the demo cannot go on without it
            return False
        if project.exists() and (not project.is_dir() or any(project.iterdir())):
            raise TrigmineError(
                f"{project} exists and is not a demo folder, so nothing was written. "
                "Name a new or empty folder: trigmine demo DIR"
            )
    project.mkdir(parents=True, exist_ok=True)
    unfinished.touch()
    _create(project / _ROUTER_FILE, router)
    for source, target in _FOLDERS.items():
        for file in sorted((packaged / source).rglob("*")):
            if file.is_file():
                copy = project / target / file.relative_to(packaged / source)
                _create(copy, file.read_bytes())
    _create(project / CONFIG_NAME, _CONFIG.encode())
    unfinished.unlink()
    return True


def true_routes(workspace: Workspace) -> Callable[[str], str | None]:
    """Where each phrase of the sample log belongs, by the script that made the log."""
    text = (resources.files("miner.sample_logs") / "misroutes.csv").read_text(encoding="utf-8")
    misroutes = {
        key_of(workspace.mask(row["phrase"])): None if row["belongs"] == "none" else row["belongs"]
        for row in csv.DictReader(text.splitlines())
    }

    def belongs(phrase: str) -> str | None:
        key = key_of(phrase)
        if key in misroutes:
            return misroutes[key]
        return workspace.traffic().latest_decisions([key])[key].route

    return belongs


def _holds_demo(project: Path) -> bool:
    config = project / CONFIG_NAME
    return config.is_file() and _HEADER.encode() in config.read_bytes()


def _create(path: Path, content: bytes) -> None:
    if not path.exists():
        create_file(path, content)
