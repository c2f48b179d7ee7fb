import os
from pathlib import Path

import pexpect

from authoring.fixtures.document import read_fixture
from tests.support import TRIGMINE, obs_rows


def test_a_review_in_a_real_terminal_with_completion(project):
    project(obs_rows(3, "Draft tickets for the billing epic"))
    child = pexpect.spawn(
        TRIGMINE[0],
        [*TRIGMINE[1:], "suggest", "task-author"],
        env={**os.environ, "TERM": "xterm", "NO_COLOR": "1", "PROMPT_TOOLKIT_NO_CPR": "1"},
        encoding="utf-8",
        timeout=30,
    )
    try:
        for prompt, keys in [
            ("Your answer", "n"),
            ("Where should it go", "aud"),
            ("task-", "\t"),
            ("task-audit", "\r"),
            ("Also add it", "s"),
            ("What next", "q"),
            ("Write this", "w"),
        ]:
            child.expect_exact(prompt)
            child.send(keys)
        child.expect_exact("Wrote 1 phrase")
        child.expect(pexpect.EOF)
    finally:
        child.close()
    assert child.exitstatus == 0
    added = read_fixture(Path("skills/task-author/acceptance/TRIGGER_TESTS.md")).negatives[-1]
    assert (added.phrase, added.target) == ("Draft tickets for the billing epic", "task-audit")
