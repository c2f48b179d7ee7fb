"""An agent's default folder holds the conversations of every project."""

import hashlib
import itertools
import subprocess
from pathlib import Path

import pytest

from miner.agents import CLIS
from miner.evidence.traffic import mine
from miner.query import LogQuery, ReadOptions
from tests.miner.logs.transcripts.test_transcript_readers import user
from tests.support import obs_row, write_log
from tests.traffic_support import every_cluster

numbers = itertools.count()


@pytest.fixture(autouse=True)
def default_folders(monkeypatch):
    for name in (
        "CLAUDE_CONFIG_DIR",
        "CODEX_HOME",
        "GEMINI_CLI_HOME",
        "XDG_DATA_HOME",
        "COPILOT_HOME",
    ):
        monkeypatch.delenv(name, raising=False)


def save_conversation(agent, folder, text):
    """Saves a conversation where the agent would. With `folder` None, it has no working folder."""
    cwd, home, n = str(Path(folder).absolute()) if folder else "", Path.home(), next(numbers)
    if agent == "claude":
        return write_log(
            home / f".claude/projects/{Path(cwd).name}-/{n}.jsonl", [user(text, cwd=cwd)]
        )
    if agent == "codex":
        rows = [
            {"type": "session_meta", "payload": {"cwd": cwd}},
            {"type": "event_msg", "payload": {"type": "user_message", "message": text}},
        ]
        return write_log(home / f".codex/sessions/rollout-{n}.jsonl", rows)
    if agent == "gemini":
        write_log(home / f".gemini/tmp/{n}/.project_root", [cwd])
        rows = [
            {"sessionId": "s", "projectHash": "h"},
            {"id": "1", "type": "user", "content": text},
        ]
        return write_log(home / f".gemini/tmp/{n}/chats/a.jsonl", rows)
    if agent == "copilot":
        rows = [
            {"type": "session.start", "id": "1", "data": {"context": {"cwd": cwd}}},
            {"type": "user.message", "id": "2", "data": {"content": text}},
        ]
        return write_log(home / f".copilot/session-state/{n}/events.jsonl", rows)
    store = home / ".local/share/opencode/storage"
    write_log(store / f"message/ses_{n}/msg_{n}.json", [{"id": f"msg_{n}", "role": "user"}])
    write_log(store / f"part/msg_{n}/prt_1.json", [{"type": "text", "text": text}])
    return write_log(store / f"session/p/ses_{n}.json", [{"id": f"ses_{n}", "directory": cwd}])


def mined(root, agent="claude", paths=(), **options):
    reading = ReadOptions(project=str(Path(root).resolve()), **options)
    return mine(LogQuery(paths, agents=(agent,), reading=reading))


def phrases(traffic):
    return {variant.phrase for cluster in every_cluster(traffic) for variant in cluster.variants}


@pytest.fixture
def repository():
    """`main`, and its worktree `linked`. Each has the folder `sub`."""
    git = ["git", "-C", "main", "-c", "user.name=A", "-c", "user.email=a@example.com"]
    write_log("main/sub/file", ["text"])
    for step in ("init", "add .", "commit -m first", "worktree add ../linked"):
        subprocess.run([*git, *step.split()], check=True, capture_output=True)


@pytest.mark.parametrize("agent", CLIS)
def test_the_project_is_its_folder_and_its_worktrees(repository, agent):
    Path("shortcut").symlink_to("linked")
    own = {"main": "zip it", "main/sub": "plan it", "linked": "ship it", "shortcut": "print it"}
    for folder, text in (own | {"main-initech": "layoff memo", None: "who knows"}).items():
        save_conversation(agent, folder, text)
    for root in ("main", "linked"):
        traffic = mined(root, agent)
        assert phrases(traffic) == set(own.values())
        assert traffic.left_out["other_project"] == 2
        (warning,) = traffic.warnings
        assert warning == "Left out 2 requests from other projects. --all-projects reads them too."
        assert len(traffic.sources) == len(own) + 1
        assert "initech" not in str(traffic.sources)


def test_a_sub_folder_is_not_the_whole_repository(repository):
    for folder in ("main", "main/sub", "main/other", "linked", "linked/sub"):
        save_conversation("claude", folder, f"tidy {folder.replace('/', ' ')}")
    assert phrases(mined("main/sub")) == {"tidy main sub", "tidy linked sub"}


def test_a_gemini_chat_of_a_worktree_is_known_by_its_hash(repository):
    for folder in ("linked", "other"):
        hashed = hashlib.sha256(bytes(Path(folder).resolve())).hexdigest()
        rows = [
            {"sessionId": "s", "projectHash": hashed},
            {"id": "1", "type": "user", "content": folder},
        ]
        write_log(Path.home() / f".gemini/tmp/{hashed}/chats/a.jsonl", rows)
    assert phrases(mined("main", "gemini")) == {"linked"}


def test_one_line_says_why_nothing_is_left():
    save_conversation("claude", "initech", "layoff memo")
    assert mined("main").warnings == (
        "Left out 1 request from other projects. --all-projects reads them too.",
    )


def test_what_was_typed_before_in_another_project_is_not_shown():
    rows = [user("layoff memo", cwd="/initech"), user("zip it", cwd=str(Path.cwd()))]
    write_log(Path.home() / ".claude/projects/p/s.jsonl", rows)
    assert [(c.phrase, c.previous) for c in every_cluster(mined("."))] == [("zip it", None)]


def test_named_transcripts_are_filtered_only_on_request_and_tables_never():
    save_conversation("claude", "initech", "layoff memo")
    paths = (
        str(save_conversation("claude", "acme", "zip it")),
        str(write_log("a.jsonl", [obs_row("plan it")])),
    )
    assert phrases(mined("main", paths=paths, filter_named_logs=False)) == {"zip it", "plan it"}
    assert phrases(mined("main", paths=paths)) == {"plan it"}
