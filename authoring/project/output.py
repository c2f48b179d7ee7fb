"""Where a report or an export goes: UTF-8 whatever the locale, and a file whole or not at all."""

import os
import shutil
import sys
from pathlib import Path

from authoring.project.skill import FIXTURE_FILE, SKILL_FILE
from miner.errors import TrigmineError


def print_text(text: str) -> None:
    sys.stdout.flush()
    sys.stdout.buffer.write(text.encode())


def write_file(path: Path, text: str) -> None:
    real = Path(os.path.realpath(path))  # replacing a symlink would cut it
    if real.name in (FIXTURE_FILE.name, SKILL_FILE):
        raise TrigmineError(f"{path}: this would replace a skill's own file. Name another.")
    if path.exists() and not path.is_file():
        raise TrigmineError(f"{path}: not a regular file. Name a file.")
    if real.exists() and not os.access(real, os.W_OK):
        raise TrigmineError(f"{path}: the file is read-only. Make it writable, or name another.")
    draft = real.with_name(f".trigmine-{os.urandom(6).hex()}.tmp")
    try:
        real.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("xb") as file:
                if real.exists():
                    shutil.copymode(real, draft)
                file.write(text.encode())
                file.flush()
                os.fsync(file.fileno())
            draft.replace(real)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise TrigmineError(
            f"{path}: cannot be written ({error.strerror}), and was not changed. "
            "Check the path, its permissions and the free space."
        ) from error
