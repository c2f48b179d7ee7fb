"""Where each agent keeps its transcripts. Only `--from` looks there."""

import os
from dataclasses import dataclass
from pathlib import Path

from miner.errors import NoLogsError


@dataclass(frozen=True, slots=True)
class _Place:
    variable: str
    default: str  # what the variable replaces
    folder: str
    # Narrow, since settings and credentials lie beside the transcripts.
    patterns: tuple[str, ...]
    older: tuple[str, ...] = ()  # read only when the others match nothing


_ROLLOUTS = ("*sessions/**/rollout-*.jsonl", "*sessions/**/rollout-*.jsonl.zst")
_PLACES = {
    "claude": _Place(
        "CLAUDE_CONFIG_DIR",
        "~/.claude",
        "projects",
        ("*/*.jsonl", "*/*/subagents/**/agent-*.jsonl"),
    ),
    "codex": _Place("CODEX_HOME", "~/.codex", "", _ROLLOUTS),
    "gemini": _Place(
        "GEMINI_CLI_HOME", "~", ".gemini/tmp", ("*/chats/**/*.jsonl", "*/chats/**/*.json")
    ),
    "opencode": _Place(
        "XDG_DATA_HOME",
        "~/.local/share",
        "opencode",
        ("opencode*.db",),
        ("storage/session/*/*.json",),
    ),
    "copilot": _Place("COPILOT_HOME", "~/.copilot", "session-state", ("*/events.jsonl", "*.jsonl")),
}


def agent_logs(agent: str) -> list[Path]:
    place = _PLACES[agent]
    folder = Path(os.environ.get(place.variable) or place.default).expanduser() / place.folder
    files = _matches(folder, place.patterns) or _matches(folder, place.older)
    if not files:
        raise NoLogsError(
            f"no {agent} transcripts. If they are kept elsewhere, "
            f"set {place.variable} or pass --logs PATH.",
            folder,
        )
    return sorted(f for f in files if f.suffix != ".zst" or f.with_suffix("") not in files)


def _matches(folder: Path, patterns: tuple[str, ...]) -> set[Path]:
    return {file for pattern in patterns for file in folder.glob(pattern) if file.is_file()}
