"""Who is deciding, for the record."""

import getpass
import os
import subprocess
from pathlib import Path


def user_name(root: Path) -> str:
    return os.environ.get("TRIGMINE_USER") or _git_user(root) or _login()


def _git_user(root: Path) -> str:
    try:
        answer = subprocess.run(
            ["git", "config", "user.name"], cwd=root, capture_output=True, timeout=5, check=False
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return answer.stdout.decode("utf-8", "replace").strip()


def _login() -> str:
    try:
        return getpass.getuser()
    except (OSError, KeyError):  # a container's user need not have a name
        return "unknown"
