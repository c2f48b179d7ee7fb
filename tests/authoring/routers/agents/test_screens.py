"""Synthetic screens, laid out as the real CLIs draw them."""

import pytest

from authoring.routers.agents.driver import driver_of
from authoring.routers.agents.screens import Screen

RULE = "─" * 40
BOXES = {
    "claude": f"{RULE}\n❯\n{RULE}\n  ready",
    "copilot": f" /work\n{RULE}\n❯\n{RULE}\n ready",
    "codex": f"{RULE}\n› Ask\n{RULE}\n  model · merge them",
    "gemini": f"{' ' * 50}help\n{RULE}\n 1 skill\n\n >   Type\n\n workspace  model\n /work  m",
    "opencode": "  ┃\n  ┃  Build\n  ╹▀▀▀\n   /work",
}


def screens(agent, transcript):
    texts = (f"Hello\n\n{transcript}\n\n{BOXES[agent]}", f"Hello\n\n{BOXES[agent]}")
    return [Screen(text, driver_of(agent).screen) for text in texts]


@pytest.mark.parametrize(
    ("agent", "transcript"),
    [
        ("claude", "❯ merge\n  them\n\n● Read(a)\n  ⎿  Error: denied\n\n● Joined.\n\n✻ Baked"),
        ("copilot", " ❯ merge   07:59\n\n ✗ Search failed\n\n ● skill(pdf)\n\n ● Joined."),
        ("codex", "› merge\n\n• Ran cat\n  └ text\n\n• Joined.\n\n  Worked for <1s • 08:11"),
        ("codex", "› merge\n\n• Joined.\n  └ Tip: Try this."),
        ("gemini", " > merge\n\n╭──╮\n│ ✓  Activate │\n╰──╯\n\n✦ Joined."),
        ("opencode", '  ┃\n  ┃  merge\n  ┃\n\n     → Skill "pdf"\n\n     Joined.\n\n     ▣  Build'),
    ],
)
def test_only_the_agent_s_words_are_the_reply(agent, transcript):
    after, before = screens(agent, transcript)
    assert after.input_box and not after.is_busy and not after.has_failed_since(before)
    assert after.reply_since(before) == "Joined."
    assert after.reply_since(after) == ""


@pytest.mark.parametrize(
    ("agent", "transcript"),
    [
        ("claude", "❯ merge\n\n● Starting.\n\n∷ API Error: 400"),
        ("copilot", " ❯ merge\n\n ● Starting.\n\n ✗ 400"),
        ("codex", "› merge\n\n• Starting.\n\n■ 400"),
        ("gemini", " > merge\n\n✦ Starting.\n\n✕ [API Error: 400]"),
        ("opencode", "  ┃\n  ┃  merge\n  ┃\n\n  ┃\n  ┃  400\n  ┃\n\n     ▣  Build"),
    ],
)
def test_a_turn_that_ends_in_an_error_has_failed(agent, transcript):
    after, before = screens(agent, transcript)
    assert after.has_failed_since(before)
