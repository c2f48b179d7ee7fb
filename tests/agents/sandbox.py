"""The inner half of scripts/in_agent_sandbox.sh: serve the model, set each CLI up, run COMMAND."""

import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

from tests.agents.model_server import ModelServer

MODEL = "scripted"
KEY = "not-a-real-key"


def user_files(url):
    """The settings files that a user with a self-hosted model would have in their home folder."""
    gemini = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "model": {"name": MODEL},
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    }
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{url}/v1", "apiKey": KEY},
        "models": {MODEL: {}},
    }
    opencode = {"share": "disabled", "model": f"local/{MODEL}", "provider": {"local": provider}}
    claude = {"hasCompletedOnboarding": True}
    codex = f"""\
model = "{MODEL}"
model_provider = "local"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"

[model_providers.local]
name = "local"
base_url = "{url}/v1"
"""
    return {
        ".claude.json": json.dumps(claude),
        ".claude/settings.json": "{}",
        ".codex/config.toml": codex,
        ".config/opencode/opencode.json": json.dumps(opencode),
        ".gemini/settings.json": json.dumps(gemini),
    }


def user_environment(url):
    return {
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_AUTH_TOKEN": KEY,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "GOOGLE_GEMINI_BASE_URL": url,
        "GEMINI_API_KEY": KEY,
        "OPENCODE_DISABLE_AUTOUPDATE": "true",
        "OPENCODE_DISABLE_MODELS_FETCH": "true",
        "OPENCODE_DISABLE_DEFAULT_PLUGINS": "true",
        "OPENCODE_DISABLE_LSP_DOWNLOAD": "true",
        "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
        "COPILOT_MODEL": MODEL,
        "COPILOT_OFFLINE": "true",
        "COPILOT_AUTO_UPDATE": "false",
    }


def main(command):
    sandbox = Path(os.environ["AGENT_SANDBOX"])
    rules, log = sandbox / "rules.json", sandbox / "requests.jsonl"
    rules.write_text("[]")
    log.touch()
    server = ModelServer(rules, log)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    for name, text in user_files(server.url).items():
        path = Path.home() / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    environment = os.environ | user_environment(server.url)
    environment |= {"MODEL_RULES": str(rules), "MODEL_LOG": str(log)}
    del environment["PYTHONPATH"]
    # Ctrl-C is for the command; the model stays up until that has finished.
    signal.signal(signal.SIGINT, lambda *_: None)
    return subprocess.call(command, env=environment)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
