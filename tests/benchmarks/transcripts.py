"""Seeded synthetic Claude Code sessions, with the rows and proportions of real ones.

Most bytes are tool results and their copies, in lines of very uneven size. Code and English come
from Python's standard library, since real text has the escapes that make JSON slow to parse.
"""

import base64
import random
import re
import shutil
import sysconfig
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path
from pydoc_data.topics import topics

import orjson

FILES = 550
PROMPTS_PER_FILE = 1600 / FILES
BYTES_PER_FILE = 680e6 / FILES
SUBAGENT_SHARE = 0.3  # of the files
OLDER_SHARE = 0.25  # of the sessions; older releases write a row's keys in another order
SKILLS = 40
LONG_SHARE = 1 / 3
REPEATED_SHARE = 0.05
REPEATED = ["commit and push", "run the tests", "open a draft PR", "fix the lint errors"]
OPENINGS = ["please", "can you", "now", "fix", "add", "explain", "why does", "review", "write"]
START = datetime(2026, 5, 1, tzinfo=UTC)


def write_project(folder, files):
    """Writes `skills` and `transcripts` into `folder`, which exists only once it is complete."""
    draft = folder.with_name(f".{folder.name}.partial")
    shutil.rmtree(draft, ignore_errors=True)
    texts = _Texts()
    rng = texts.rng
    for name, description in texts.skills.items():
        (draft / "skills" / name).mkdir(parents=True)
        about = f"---\nname: {name}\ndescription: {description}\n---\n"
        (draft / "skills" / name / "SKILL.md").write_text(about, encoding="utf-8")
    # Every session has a prompt, and a few long ones have most of the others.
    sessions = files - int(files * SUBAGENT_SHARE)
    weights = [rng.lognormvariate(0, 1.3) for _ in range(sessions)]
    extra = rng.choices(range(sessions), weights, k=round(files * PROMPTS_PER_FILE) - sessions)
    owners = [*range(files), *extra]  # the file of each turn
    shares = [rng.lognormvariate(0, 1) for _ in owners]
    scale, due, ids = files * BYTES_PER_FILE / sum(shares), 0, []
    for number in range(files):
        if number < sessions:
            session = _Session(texts, number, texts.uuid())
            ids.append(session.id)
            name = f"{session.id}.jsonl"
        else:
            (parent,) = rng.choices(range(sessions), weights)
            session = _Session(texts, parent, ids[parent], agent=f"a{number:016x}")
            name = f"{session.id}/subagents/agent-{session.agent}.jsonl"
        for owner, share in zip(owners, shares, strict=True):
            if owner == number:
                due += share * scale
                session.turn(until=due)
        due -= len(session.lines)
        path = draft / "transcripts" / session.cwd.replace("/", "-") / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(session.lines)
    draft.replace(folder)


class _Texts:
    def __init__(self):
        self.rng = rng = random.Random(0)
        modules = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
        self._code = "".join(module.read_text("utf-8") for module in modules)
        self._words = re.findall(r"[\w’']+[.,]?", " ".join(topics.values()))
        names = sorted({word for word in self._words if re.fullmatch("[a-z]{5,}", word)})
        self.skills = {
            "-".join(rng.sample(names, 2)): f"Use when {self.prose(250)}" for _ in range(SKILLS)
        }

    def size(self, median, spread=1.2, most=100_000):
        return min(most, 1 + int(median * self.rng.lognormvariate(0, spread)))

    def code(self, size):
        start = self.rng.randrange(len(self._code) - size)
        return self._code[start : start + size]

    def prose(self, size):
        start = self.rng.randrange(len(self._words) - size)
        return " ".join(self._words[start : start + 1 + size // 6])

    def encoded(self, size):
        return base64.b64encode(self.rng.randbytes(size * 3 // 4)).decode()

    def uuid(self):
        return str(uuid.UUID(int=self.rng.getrandbits(128), version=4))

    def path(self, folder):
        return f"{folder}/src/{self.rng.choice(list(self.skills))}/part_{self.rng.randrange(40)}.py"

    def prompt(self, folder):
        rng = self.rng
        roll, request = rng.random(), f"{rng.choice(OPENINGS)} {self.prose(self.size(60, 0.5))}"
        if roll < REPEATED_SHARE:
            return rng.choice(REPEATED)
        if roll < 1 - LONG_SHARE:
            return request + rng.choice(["", "", "", "?", f" in {self.path(folder)}"])
        pasted = rng.choice([self.prose, self.prose, self.code])(300 + self.size(600, most=30_000))
        source = rng.choice(
            [
                f'File "{self.path(folder)}", line {rng.randrange(900)}',
                f"See https://example.com/team/app/pull/{rng.randrange(9000)}",
                f"Reported by user{rng.randrange(99)}@example.com on 2026-05-14 at 09:30",
                f"Since commit {rng.getrandbits(160):040x}",
            ]
        )
        return f"{request}\n\n{source}\n{pasted}"


class _Session:
    def __init__(self, texts, number, session_id, agent=None):
        self._texts, self._rng = texts, texts.rng
        self.id, self.agent, self.cwd = session_id, agent, f"/home/dev/project-{number % 12}"
        self._is_older = self._rng.random() < OLDER_SHARE
        self.lines = bytearray()
        self._time = START + timedelta(minutes=75 * number)
        self._parent = self._prompt_id = None
        self._backups = {}

    def turn(self, until):
        """A prompt, and the agent's work on it until the transcript has `until` bytes."""
        texts, rng, is_first = self._texts, self._rng, self._parent is None
        self._prompt_id, prompt = texts.uuid(), texts.prompt(self.cwd)
        self._snapshot()
        self._user(prompt, promptSource="typed", permissionMode="default")
        if is_first:
            self._listing()
        if rng.random() < 0.15:
            self._skill(rng.choice(list(texts.skills)))
        tools = [self._read, self._shell, self._edit, self._create, self._screenshot]
        while len(self.lines) < until:
            if rng.random() < 0.5:
                thought = texts.prose(texts.size(400, most=20_000))
                signature = texts.encoded(300 + len(thought))
                self._reply({"type": "thinking", "thinking": thought, "signature": signature})
            if rng.random() < 0.4:
                self._reply({"type": "text", "text": texts.prose(texts.size(120, most=5000))})
            rng.choices(tools, [33, 44, 19, 3.7, 0.3])[0]()
        self._reply({"type": "text", "text": texts.prose(texts.size(900, most=8000))})
        self._row({"type": "system", "subtype": "turn_duration", "durationMs": 48_000})
        self._write({"type": "last-prompt", "lastPrompt": prompt[:200], "sessionId": self.id})

    def _listing(self):
        # The listing changes now and then, as skills are installed.
        names = list(self._texts.skills)[: SKILLS - self._rng.randrange(5)]
        content = "\n".join(f"- {name}: {self._texts.skills[name]}" for name in names)
        listing = {"type": "skill_listing", "content": content, "isInitial": True, "names": names}
        self._row({"attachment": listing, "type": "attachment"}, rendered=[{"content": content}])

    def _snapshot(self):
        snapshot = {"messageId": self._parent, "trackedFileBackups": self._backups}
        self._write({"type": "file-history-snapshot", "snapshot": snapshot})

    def _skill(self, name):
        launched = f"Launching skill: {name}"
        call = self._tool("Skill", {"skill": name}, launched, {"commandName": name})
        body = f"Base directory for this skill: /skills/{name}\n\n{self._texts.prose(6000)}"
        self._user([{"type": "text", "text": body}], isMeta=True, sourceToolUseID=call)

    def _read(self):
        path, text = self._texts.path(self.cwd), self._texts.code(self._texts.size(3500))
        lines = text.split("\n")
        numbered = "\n".join(f"{number}\t{line}" for number, line in enumerate(lines, 1))
        file = {"filePath": path, "content": text, "numLines": len(lines), "startLine": 1}
        self._tool("Read", {"file_path": path}, numbered, {"type": "text", "file": file})

    def _shell(self):
        texts = self._texts
        output = texts.code(texts.size(600, 1.5, most=30_000)) + self._rng.choice(["", "\n✓ done"])
        command = {"command": f"pytest -q {texts.path('.')}", "description": texts.prose(30)}
        failed = self._rng.random() < 0.08
        copy = f"Error: {output}" if failed else {"stdout": output, "stderr": "", "isImage": False}
        self._tool("Bash", command, output, copy, is_error=failed)

    def _edit(self):
        texts, path = self._texts, self._texts.path(self.cwd)
        old, new = texts.code(texts.size(250)), texts.code(texts.size(400))
        patch = [{"oldStart": 1, "newStart": 1, "lines": f"{old}\n{new}".split("\n")}]
        copy = {"filePath": path, "oldString": old, "newString": new}
        copy |= {"originalFile": texts.code(texts.size(9000, 0.9)), "structuredPatch": patch}
        change = {"file_path": path, "old_string": old, "new_string": new}
        self._tool("Edit", change, f"The file {path} has been updated.", copy)
        if path not in self._backups:
            backup = {"backupFileName": f"{texts.uuid()[:16]}@v1", "backupTime": self._timestamp()}
            self._backups[path] = backup
            self._snapshot()

    def _create(self):
        path, text = self._texts.path(self.cwd), self._texts.code(self._texts.size(4000, 0.8))
        copy = {"type": "create", "filePath": path, "content": text, "structuredPatch": []}
        self._tool("Write", {"file_path": path, "content": text}, f"Created {path}", copy)

    def _screenshot(self):
        image = self._texts.encoded(self._texts.size(150_000, 0.8, most=2_000_000))
        content = [{"type": "image", "source": {"type": "base64", "data": image}}]
        copy = {"type": "image", "file": {"base64": image, "type": "image/png"}}
        self._tool("Read", {"file_path": "/tmp/screen.png"}, content, copy)

    def _tool(self, name, arguments, output, copy, **flags):
        call = f"toolu_{self._rng.getrandbits(96):024x}"
        self._reply({"type": "tool_use", "id": call, "name": name, "input": arguments})
        # Claude Code writes the keys of a failed result in another order.
        result = {"type": "tool_result", "content": output, **flags, "tool_use_id": call}
        result = result if flags.get("is_error") else {"tool_use_id": call} | result
        source = {} if self._is_older else {"sourceToolAssistantUUID": self._parent}
        self._user([result], toolUseResult=copy, **source)
        return call

    def _user(self, content, **more):
        message = {"role": "user", "content": content}
        self._row({"promptId": self._prompt_id, "type": "user", "message": message}, **more)

    def _reply(self, block):
        usage = {
            "input_tokens": 3,
            "cache_creation_input_tokens": self._rng.randrange(5000),
            "cache_read_input_tokens": self._rng.randrange(150_000),
            "output_tokens": self._rng.randrange(900),
            "server_tool_use": {"web_search_requests": 0, "web_fetch_requests": 0},
            "service_tier": "standard",
            "cache_creation": {"ephemeral_1h_input_tokens": 0, "ephemeral_5m_input_tokens": 0},
            "inference_geo": "",
            "iterations": [],
            "speed": "standard",
        }
        message = {"id": f"msg_{self._rng.getrandbits(96):024x}", "type": "message"}
        message |= {"role": "assistant", "model": "synthetic", "content": [block]}
        message |= {"stop_reason": "tool_use", "usage": usage, "stop_details": None}
        self._row({"message": message, "requestRef": self._texts.uuid(), "type": "assistant"})

    def _row(self, start, **more):
        row_id = self._texts.uuid()
        row = {"parentUuid": self._parent, "isSidechain": bool(self.agent)}
        row |= {"agentId": self.agent} if self.agent else {}
        body = start | {"uuid": row_id, "timestamp": self._timestamp(), **more}
        place = {"userType": "external", "entrypoint": "cli", "cwd": self.cwd}
        place |= {"sessionId": self.id, "version": "2.1.358", "gitBranch": "main"}
        self._write(row | place | body if self._is_older else row | body | place)
        self._parent = row_id

    def _timestamp(self):
        self._time += timedelta(milliseconds=self._rng.randrange(4000))
        return self._time.isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def _write(self, row):
        self.lines += orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE)
