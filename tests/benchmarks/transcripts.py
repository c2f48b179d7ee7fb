"""Synthetic Claude Code sessions of about 2 MB each, most of it tool results."""

import itertools
import random
import uuid

import orjson

from tests.support import REPO

BARE_SCAN = """
import sys, duckdb
duckdb.execute('''
    SELECT type, count(*), count(message.content) FROM read_json(?, format = 'newline_delimited',
        columns = {type: 'VARCHAR', message: 'STRUCT(content JSON)'}) GROUP BY ALL
''', [sys.argv[1] + '/*/*.jsonl']).fetchall()
"""
SESSION_BYTES = 2_000_000
USAGE = {"input_tokens": 9, "cache_read_input_tokens": 51_200, "output_tokens": 310}


def write_sessions(folder, megabytes):
    rng = random.Random(0)
    # Source code has the quotes and line breaks that make real results slow to parse.
    code = "".join(file.read_text("utf-8") for file in sorted((REPO / "miner").rglob("*.py")))
    words = sorted({word for word in code.split() if word.isalpha()})
    for number in range(max(1, megabytes * 10**6 // SESSION_BYTES)):
        path = folder / f"project-{number % 12}" / f"session-{number}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            for row in _rows(rng, number, code, words):
                file.write(orjson.dumps(row) + b"\n")
                if file.tell() >= SESSION_BYTES:
                    break


def _rows(rng, session, code, words):
    parent = None
    for step, (kind, content, more) in enumerate(_messages(rng, code, words)):
        row_id = str(uuid.UUID(int=rng.getrandbits(128)))
        message = {"role": kind, "content": content}
        yield {
            "parentUuid": parent,
            "isSidechain": False,
            "type": kind,
            "message": message | ({"usage": USAGE} if kind == "assistant" else {}),
            "uuid": row_id,
            "timestamp": f"2026-05-{session % 28 + 1:02}T09:00:00.{step:06}Z",
            "entrypoint": "cli",
            "cwd": "/project",
            "sessionId": f"session-{session}",
            **more,
            "gitBranch": "main",
        }
        parent = row_id


def _messages(rng, code, words):
    calls = (f"toolu_{number}" for number in itertools.count())
    while True:
        yield "user", " ".join(rng.sample(words, rng.randint(4, 20))), {}
        if rng.random() < 0.3:
            skill = {"skill": f"skill-{rng.randrange(10)}"}
            call = next(calls)
            yield "assistant", [_call(call, "Skill", skill)], {}
            yield "user", [{"type": "tool_result", "tool_use_id": call, "content": "Loaded"}], {}
        for call in itertools.islice(calls, rng.randint(1, 16)):
            start = rng.randrange(len(code))
            text = code[start : start + int(rng.expovariate(1 / 4000))]
            yield "assistant", [{"type": "text", "text": text[:200]}], {}
            yield "assistant", [_call(call, "Read", {"file_path": f"src/{start}.py"})], {}
            result = {"type": "tool_result", "tool_use_id": call, "content": text}
            yield "user", [result], {"toolUseResult": {"file": {"content": text}}}


def _call(call_id, tool, arguments):
    return {"type": "tool_use", "id": call_id, "name": tool, "input": arguments}
