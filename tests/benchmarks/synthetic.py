"""Seeded synthetic workloads: a catalog of skills, and logs of the requests routed to them."""

import csv
import itertools
import random
import string
from typing import NamedTuple

import orjson

from miner.text.keys import key_digest, key_of

SKILLS = 150
PHRASES = 21_000
POSITIVES = 5
TYPO_SHARE = 0.125
START_NS = 1_790_000_000 * 10**9
SPAN_NS = 56 * 86_400 * 10**9
DECIDED_AT = "2026-05-14T09:00:00Z"

OPENINGS = ["please", "can you", "i need to", "help me", "how do i", "i want to", "could you", ""]
STOP_WORDS = [
    "the",
    "my",
    "a",
    "for",
    "to",
    "of",
    "in",
    "on",
    "this",
    "with",
    "is",
    "and",
    "from",
    "it",
]


class Request(NamedTuple):
    phrase: str
    route: str  # empty for none
    confidence: float


class Traffic:
    """Skills with topics of their own, in made-up words, and the phrases that users repeat."""

    def __init__(self):
        rng = random.Random(0)
        syllables = [
            a + b for a in "bcdfghklmnprstvw" for b in ("a", "e", "i", "o", "u", "ar", "en")
        ]
        words = ("".join(rng.choices(syllables, k=rng.randint(2, 3))) for _ in range(6000))
        self.words = list(dict.fromkeys(words))
        self._topics = {}
        for _ in range(SKILLS):
            topic = rng.sample(self.words, 12)
            self._topics["-".join(topic[:2])] = topic
        self.skills = sorted(self._topics)
        self.positives = {
            skill: [self._phrase(rng, skill) for _ in range(POSITIVES)] for skill in self.skills
        }
        self._recurring = [self._request(rng) for _ in range(PHRASES)]
        # Each fixture has one phrase that is really typed, so that some traffic is covered.
        for request in reversed(self._recurring):
            if request.route:
                self.positives[request.route][0] = request.phrase

    def _phrase(self, rng, skill):
        words = [rng.choice(OPENINGS), rng.choice(self._topics[skill][:3])]
        for _ in range(rng.randint(1, 4)):
            pool = self._topics[skill] if rng.random() < 0.7 else self.words
            words += [rng.choice(STOP_WORDS), rng.choice(pool)]
        return " ".join(words).strip()

    def _request(self, rng):
        skill, roll = rng.choice(self.skills), rng.random()
        phrase = self._phrase(rng, skill)
        if roll < 0.1:
            return Request(phrase, "", 0.0)
        if roll < 0.25:  # misrouted
            return Request(phrase, rng.choice(self.skills), round(rng.uniform(0.1, 0.7), 4))
        return Request(phrase, skill, round(rng.uniform(0.4, 1), 4))

    def write_skills(self, folder):
        for skill, other in zip(self.skills, self.skills[1:] + self.skills[:1], strict=True):
            (folder / skill / "acceptance").mkdir(parents=True, exist_ok=True)
            about = f"---\nname: {skill}\ndescription: {' '.join(self._topics[skill])}\n---\n"
            (folder / skill / "SKILL.md").write_text(about, encoding="utf-8")
            positives = "".join(f'- "{phrase}"\n' for phrase in self.positives[skill])
            (folder / skill / "acceptance" / "TRIGGER_TESTS.md").write_text(
                f"---\nskill_id: {skill}\nmin_confidence: 0.7\nclassifier_version: 1.0.0\n---\n\n"
                f"## Positive triggers (MUST route here)\n\n{positives}\n"
                "## Negative triggers (MUST NOT route here)\n\n"
                f'- "{self.positives[other][1]}" → {other}\n',
                encoding="utf-8",
            )

    def requests(self, count):
        """The recurring phrases with long-tailed frequencies. Typos keep adding new phrases."""
        rng = random.Random(0)
        popularity = list(itertools.accumulate(1 / rank for rank in range(20, 20 + PHRASES)))
        for _ in range(count):
            request = rng.choices(self._recurring, cum_weights=popularity)[0]
            yield _with_typo(request, rng) if rng.random() < TYPO_SHARE else request

    def unrelated(self, count):
        """Runs of 5 to 12 random words, none of them routed."""
        rng = random.Random(0)
        for _ in range(count):
            yield Request(" ".join(rng.choices(self.words, k=rng.randint(5, 12))), "", 0.0)

    def long_prompts(self, requests, length):
        """The requests, with prose, code and logs pasted after them."""
        rng = random.Random(0)
        for request in requests:
            text = request.phrase
            while len(text) < length:
                paste = rng.choice([self._prose, self._prose, self._code, self._log_line])
                text += "\n\n" + "\n".join(paste(rng) for _ in range(rng.randint(3, 12)))
            yield request._replace(phrase=text[:length])

    def _prose(self, rng):
        sentence = " ".join(request.phrase for request in rng.sample(self._recurring, 3))
        a, b = rng.sample(self.words, 2)
        ends = [f" — {rng.randrange(5000)} in all", f" (docs/{a}/{b}.md)", f", {a}’s {b}", "", ""]
        ends += [f", says {a}@example.com", f" at https://example.com/{a}?page={rng.randrange(99)}"]
        return f"{sentence.capitalize()}{rng.choice(ends)}."

    def _code(self, rng):
        a, b, c = rng.sample(self.words, 3)
        return rng.choice(
            [
                f"def {a}_{b}({c}: list[str], limit={rng.randrange(999)}) -> None:",
                f'    print(f"{a}: {{{b}[0]}}\\n", {c}.{a}() / 2)',
                f"    token = {a}.get('{b}')  # {c}",
                f'  File "/home/{a}/src/{b}/{c}.py", line {rng.randrange(900)}, in {b}',
            ]
        )

    def _log_line(self, rng):
        a, b = rng.sample(self.words, 2)
        day, hour, minute, host = (rng.randrange(10, 24) for _ in range(4))
        return (
            f"2026-05-{day} {hour}:{minute}:07,{rng.randrange(999):03} INFO 192.0.2.{host} "
            f"GET /api/{a}/{b}/{rng.randrange(10**6)} 200 id={rng.getrandbits(64):016x}"
        )


def _with_typo(request, rng):
    letters = list(request.phrase)
    letters[rng.randrange(len(letters))] = rng.choice(string.ascii_lowercase)
    return request._replace(phrase="".join(letters))


def more_of(log, count):
    """Further requests like those at the start of any OBS log, with fresh typos."""
    rng = random.Random(1)
    with log.open("rb") as file:
        for line in itertools.islice(file, count):
            row = orjson.loads(line)
            best = (row["rule_scores"] or [{"skill_name": "", "confidence": 0.0}])[0]
            request = Request(row["query"], best["skill_name"].split("@")[0], best["confidence"])
            yield _with_typo(request, rng) if rng.random() < TYPO_SHARE else request


def write_table(requests, path):
    path.parent.mkdir(exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([Request._fields, *requests])
    return path


def write_cases(phrases, skills, folder):
    """Write cases for the skills in turn, alternating rejections and written positives."""
    folder.mkdir(exist_ok=True)
    with (folder / "cases.jsonl").open("wb") as file:
        for number, (phrase, skill) in enumerate(zip(phrases, itertools.cycle(skills))):
            key = key_of(phrase)
            case = {"version": 1, "key_version": 1, "id": key_digest(f"{skill}\n{key}")}
            case |= {"skill": skill, "review": skill, "members": [key_digest(key)]}
            case |= {"status": "resolved", "label": "rejected", "decided_by": "benchmark"}
            case |= {"first_seen": DECIDED_AT, "decided_at": DECIDED_AT, "run": "benchmark"}
            if number // len(skills) % 2:
                case |= {"status": "ratified", "label": "positive", "written": True}
                case |= {"phrase": phrase, "attribution": {"source": "obs"}}
            file.write(orjson.dumps(case) + b"\n")


def write_log(requests, path, *, total, after=0):
    """Write an OBS log of `total` requests over eight weeks.

    With `after`, append them to a log that already has that many requests.
    """
    rng = random.Random(after)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab" if after else "wb") as log:
        for number, request in enumerate(requests, after):
            time = START_NS + SPAN_NS * number // (after or total)
            log.write(orjson.dumps(_decision(request, number, time, rng)) + b"\n")
    return path


def write_workload(folder, rows):
    traffic = Traffic()
    traffic.write_skills(folder / "skills")
    # Use a temporary name, so that an interrupted build is not mistaken for a complete one.
    log = write_log(traffic.requests(rows), folder / "logs" / ".partial", total=rows)
    return log.replace(log.with_name("obs.jsonl"))


def _decision(request, number, time, rng):
    phrase, route, confidence = request
    steps = {"auto": 0.7, "ask": 0.5, "cascade_then_ask": 0.1}
    path = next((name for name, least in steps.items() if route and confidence >= least), "defer")
    skill = {"skill_name": f"{route}@1.0"}
    return {
        "kind": "cuo.routing_decision",
        "tenant_id": f"tenant-{rng.getrandbits(2)}",
        "subject_id_hash16": f"{rng.getrandbits(12):016x}",
        "persona_key": "assistant",
        "query": phrase,
        "rule_scores": [skill | {"confidence": confidence}] if route else [],
        "path_taken": path,
        "llm_pick": None,
        "invocation_result": skill | {"exit_code": 0, "duration_ms": 9.5}
        if path == "auto"
        else None,
        "cuo_state_v": 1,
        "next_step": None,
        "request_id": f"{number:026}",
        "trace_id": rng.randbytes(16).hex(),
        "ts_ns_start": time,
        "ts_ns_end": time + 12_000_000,
    }
