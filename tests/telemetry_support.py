"""Builders for OTLP, and a loopback server with the limits that Loki documents."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

SECOND = 10**9
MAY_4 = 1_777_885_200 * SECOND  # 09:00 UTC, 2026


def attributes(values):
    return [{"key": key, "value": {"stringValue": value}} for key, value in values.items()]


def event(name, turn, second, values, session="s1"):
    shared = {"event.name": name, "session.id": session} | ({"prompt.id": turn} if turn else {})
    return {
        "timeUnixNano": str(MAY_4 + second * SECOND),
        "body": {"stringValue": f"claude_code.{name}"},
        "attributes": attributes(shared | values),
    }


def prompt(turn, second, text, **values):
    return event("user_prompt", turn, second, {"prompt": text} | values)


def activation(turn, second, skill, trigger="claude-proactive"):
    values = {"skill.name": skill, "invocation_trigger": trigger}
    return event("skill_activated", turn, second, values)


def span(name, trace, second, values):
    return {
        "traceId": f"{trace:032x}",
        "spanId": f"{trace * 1000 + second:016x}",
        "name": name,
        "startTimeUnixNano": str(MAY_4 + second * SECOND),
        "attributes": attributes(values),
    }


def logs(*records):
    return {"resourceLogs": [{"scopeLogs": [{"logRecords": list(records)}]}]}


def spans(*items):
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(items)}]}]}


class LoopbackLoki(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.entries = []  # (epoch nanoseconds, labels, line)
        self.max_entries = 5000
        self.max_length = 721 * 3600 * SECOND
        self.scripted = []  # (status, body, headers) to return before any real answer
        self.calls = []  # (parameters, headers)

    def answer(self, start, end, limit=100, direction="backward", **others):
        start, end, limit = int(start), int(end), int(limit)
        if limit > self.max_entries:
            numbers = f"({limit} > {self.max_entries})"
            return 400, f"max entries limit per query exceeded, limit > max {numbers}", {}
        if end - start > self.max_length:
            return 400, "the query time range exceeds the limit", {}
        inside = [entry for entry in self.entries if start <= entry[0] < end]
        # Loki guarantees no order among equal timestamps, so vary it from call to call.
        inside = inside[:: -1 if len(self.calls) % 2 else 1]
        inside.sort(key=lambda entry: entry[0], reverse=direction != "forward")
        streams = {}
        for time, labels, line in inside[:limit]:
            streams.setdefault(json.dumps(labels), []).append([str(time), line])
        result = [{"stream": json.loads(key), "values": streams[key]} for key in sorted(streams)]
        return 200, json.dumps({"data": {"resultType": "streams", "result": result}}), {}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, url = self.server, urlsplit(self.path)
        parameters = dict(parse_qsl(url.query))
        server.calls.append((parameters, self.headers))
        if server.scripted:
            status, body, headers = server.scripted.pop(0)
        elif url.path == "/loki/api/v1/query_range":
            status, body, headers = server.answer(**parameters)
        else:
            status, body, headers = 404, "404 page not found", {}
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body.encode())}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *message):
        """Prints nothing, because the tests read stderr."""


@contextmanager
def loopback_loki():
    with LoopbackLoki() as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()
