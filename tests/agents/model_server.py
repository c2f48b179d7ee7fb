"""A scripted model on loopback, which records what it is sent."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from tests.agents import model_apis, model_script

# Unless a model is named, Gemini CLI first asks which one to use.
_ROUTING_ANSWER = json.dumps({"complexity_reasoning": "scripted", "complexity_score": 1})


class ModelServer(ThreadingHTTPServer):
    """Reads `rules_file` again for each request, and adds a JSON line to `log_file`."""

    def __init__(self, rules_file, log_file):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.rules_file = rules_file
        self._log_file = log_file
        self._log_lock = threading.Lock()

    def record(self, request, body):
        phrases = [text for _, text in model_script.phrases_in(request)]
        entry = {
            "phrase": phrases[-1] if phrases else "",
            "earlier": phrases[:-1],
            "offered": model_script.offered_skills(request),
            "says": model_script.skill_sayings(request),
            "tools": request.tools,
            "results": [text for kind, text in request.history if kind == "result"],
            "body": body,
        }
        with self._log_lock, self._log_file.open("a") as log:
            log.write(json.dumps(entry) + "\n")


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = urlsplit(self.path).path
        if path.endswith(":generateContent"):
            return self._send(model_apis.gemini_answer(_ROUTING_ANSWER), "application/json")
        for ending, (read, stream) in model_apis.BY_PATH_ENDING.items():
            if path.endswith(ending):
                return self._play(read(body), body, stream)
        return self.send_error(404)

    def _play(self, request, body, stream):
        self.server.record(request, body)
        answer = model_script.answer(request, json.loads(self.server.rules_file.read_text()))
        if answer is model_script.HANG:
            self.rfile.read()  # Returns when the CLI goes away.
        else:
            self._send(stream(answer, body.get("model")), "text/event-stream")

    def _send(self, text, content_type):
        payload = text.encode()
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(payload)))
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, *_):
        """Log nothing, since the command under test is using the terminal."""
