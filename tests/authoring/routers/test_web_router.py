import base64
import json
import re
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from authoring.routers.answers import RouterError
from authoring.routers.web import WebRouter
from tests.support import run_cli, write_skill


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        phrase = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["phrase"]
        login = self.headers["Authorization"]
        self.server.logins.append(login)
        if phrase == "drop":
            return
        self.send_response({"refuse": 500, "move": 307}.get(phrase, 200))
        self.end_headers()
        with suppress(OSError):
            while phrase == "trickle" and not self.server.done.wait(0.05):
                self.wfile.write(b" ")
            answer = {"skill_id": login if phrase == "echo" else "me", "confidence": 1}
            if phrase == "complain":
                answer = {"error": f"{login} at {self.path}"}
            self.wfile.write(b"<html>" if phrase == "page" else json.dumps(answer).encode())

    def log_message(self, *args):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.logins, server.done = [], threading.Event()
        server.address = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.done.set()
        server.shutdown()


def test_faults_are_errors_and_the_next_phrase_is_asked(server, monkeypatch):
    monkeypatch.setenv("TRIGMINE_ROUTER_TOKEN", "a-long-token")
    router = WebRouter(f"http://{server.address}/", 0.5)
    *faults, last = router.ask(["refuse", "move", "page", "drop", "trickle", "fine"])
    assert [answer.error for answer in faults] == [
        "the router answered HTTP 500",
        "the router answered HTTP 307",
        "the answer is not JSON",
        "the request failed (RemoteProtocolError)",
        "no answer within 0.5 s",
    ]
    assert last.decision.skills == ("me",)
    assert set(server.logins) == {"Bearer a-long-token"}


@pytest.mark.parametrize("form", [[], ["--json"]])
def test_credentials_are_sent_and_never_shown(server, form):
    write_skill("skills", "me", positives=["fine", "echo", "complain", "refuse"])
    url = f"http://ci:opensesame@{server.address}/classify?key=swordfish"
    result = run_cli("test", "--router", url, "--junit", "out.xml", *form)
    basic = base64.b64encode(b"ci:opensesame").decode()
    assert set(server.logins) == {f"Basic {basic}"}
    shown = result.stdout + result.stderr + Path("out.xml").read_text()
    assert f"http://{server.address}" in shown
    assert not [secret for secret in ("opensesame", "swordfish", basic) if secret in shown]


@pytest.mark.parametrize("path", ["/hooks/Zx8Kq2LmN4pR6tV8wY0z/go", "/swordfish", "/a?t=swordfish"])
def test_no_token_in_the_url_reaches_a_file(server, path):
    write_skill("skills", "me", positives=["fine"])
    outputs = ["--update-baseline", "--summary", "out.md", "--junit", "out.xml"]
    shown = run_cli("check", "--router", f"http://{server.address}{path}", *outputs).output
    files = [Path(name).read_text() for name in ("out.md", "out.xml", ".trigmine/baseline.json")]
    assert f'"router": "http://{server.address}"' in files[-1]
    write_skill("skills", "me", positives=["complain"])
    shown += run_cli("test", "--router", f"http://{server.address}{path}").output
    assert "the router reported" in shown
    assert not re.search("Zx8Kq2|swordfish", shown + "".join(files))


def test_a_token_that_an_earlier_baseline_holds_is_pointed_out_and_scrubbed(server):
    write_skill("skills", "me", positives=["fine"])
    url, baseline = f"http://{server.address}/swordfish", Path(".trigmine/baseline.json")
    run_cli("check", "--router", url, "--update-baseline")
    clean = baseline.read_text()
    baseline.write_text(clean.replace(server.address, f"{server.address}/swordfish"))
    result = run_cli("check", "--router", url)
    assert (result.exit_code, "trigmine scrub" in result.stderr) == (0, True)
    run_cli("scrub")
    assert baseline.read_text() == clean


@pytest.mark.parametrize("start", ["http://ci:1/opensesame@", "htp://ci:opensesame@"])
def test_a_mistyped_url_is_not_repeated(server, start):
    write_skill("skills", "me")
    result = run_cli("test", "--router", start + server.address)
    assert result.exit_code == 2
    assert "opensesame" not in result.stderr


@pytest.mark.parametrize("variable", ["ALL_PROXY", "SSL_CERT_FILE"])
def test_an_unusable_network_setting_is_named(server, monkeypatch, variable):
    monkeypatch.setenv(variable, f"ftp://reader:made-up@{server.address}")
    with pytest.raises(RouterError, match=variable) as refusal:
        WebRouter(f"http://{server.address}/", 0.5).ask(["fine"])
    assert "reader" not in str(refusal.value)
