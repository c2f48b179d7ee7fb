"""Builders for trees and model replies, and a scripted OpenAI-compatible server."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

FEATURES = ["age", "city", "is_member"]
NODES = [("age is None", "ask"), ("age < 18", "child"), ("is_member", "member")]


def nodes_of(pairs):
    return [p if isinstance(p, dict) else {"condition": p[0], "outcome": p[1]} for p in pairs]


def case(expected, status="ratified", **values):
    return {"input": values, "expected": expected, "status": status}


def write_tree(folder, nodes=NODES, cases=None, name="fare", **fields):
    path = Path(folder) / f"{name}.tree.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    tree = {"fn_name": name, "features": FEATURES, "default_outcome": "full"}
    path.write_text(json.dumps(tree | {"nodes": nodes_of(nodes)} | fields))
    if cases is not None:
        lines = "".join(f"{json.dumps(one)}\n" for one in cases)
        path.with_name(f"{name}.validation.jsonl").write_text(lines)
    return path


def read_rows(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def draft(nodes=NODES, **fields):
    types = dict(zip(FEATURES, ("integer", "string", "boolean"), strict=True))
    features = [{"name": name, "type": kind} for name, kind in types.items()]
    tree = {"fn_name": "fare", "features": features, "nodes": nodes_of(nodes)}
    return tree | {"default_outcome": "full", **fields}


def critique(score=9, **fields):
    return {"score": score, "verdict": "ok", "detail": "Nothing to add.", **fields}


def revision(nodes=NODES):
    ruling = {"persona": "edge_case_hunter", "decision": "kept", "rationale": "It holds."}
    return {"rulings": [ruling], "nodes": nodes_of(nodes), "default_outcome": "full"}


class ScriptedApi(ThreadingHTTPServer):
    """A fake model API. `script` maps a role to its replies, and the last reply repeats.

    A reply is an object, a string, (status, headers, body), or a function that returns one.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script = {"proposer": [draft()], "arbiter": [revision()]}
        self.requests = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def prompts(self, role):
        return [request["prompt"] for request in self.requests if request["role"] == role]

    def handle_error(self, *_):
        """Ignores errors, which are expected when a test kills the client before the reply."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        prompt = body["messages"][0]["content"]
        role = re.match(r"You are the (\w+)", prompt)[1]
        key = self.headers["Authorization"]
        self.server.requests.append(body | {"role": role, "prompt": prompt, "key": key})
        replies = self.server.script.get(role, [critique()])
        reply = replies.pop(0) if len(replies) > 1 else replies[0]
        reply = reply(prompt) if callable(reply) else reply
        if not isinstance(reply, tuple):
            content = reply if isinstance(reply, str) else json.dumps(reply)
            reply = (200, {}, json.dumps({"choices": [{"message": {"content": content}}]}))
        self.send_response(reply[0] if self.path == "/v1/chat/completions" else 404)
        for name, value in reply[1].items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply[2].encode())

    def log_message(self, *_):
        """Logs nothing, to keep the output of the command under test clean."""
