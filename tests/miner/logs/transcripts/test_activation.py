import json

import pytest

from miner.logs.transcripts.activation import Activations


def skills(agent, *calls):
    activations = Activations(agent)
    for tool, arguments in calls:
        activations.call(tool, arguments)
    return activations.skills


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("sed -n '1,200p' skills/pdf/SKILL.md", ["pdf"]),
        ("/bin/bash -lc 'cat a/SKILL.md \"b c/SKILL.md\" | head'", ["a", "b c"]),
        (["bash", "-lc", "cd skills/pdf && LANG=C cat ./SKILL.md"], ["pdf"]),
        (r"Get-Content C:\skills\pdf\SKILL.md", ["pdf"]),
        ("python3 -u .agents/skills/pdf/scripts/merge.py", ["pdf"]),
        ("python3 project/scripts/build.py", []),
        ("sed -i s/a/b/ skills/pdf/SKILL.md", []),
        ("cat > skills/pdf/SKILL.md <<'EOF'\ncat skills/xlsx/SKILL.md\nEOF", []),
        ("cat notes >> skills/pdf/SKILL.md", []),
        ("echo 'cat skills/pdf/SKILL.md'; ls skills/pdf/SKILL.md", []),
        ("cat skills/*/SKILL.md", []),
    ],
)
def test_codex_activates_by_reading(command, expected):
    assert skills("codex", ("shell", json.dumps({"command": command}))) == expected


def test_codex_scripts_and_working_folders():
    script = "await tools.exec_command({cmd: 'cat SKILL.md', workdir: \"/skills/pdf\"})"
    assert skills("codex", ("exec", script)) == ["pdf"]
    patch = "*** Begin Patch\n*** Update File: skills/pdf/SKILL.md\n"
    assert skills("codex", ("exec", script), ("apply_patch", patch)) == []


def test_reading_a_skill_to_edit_it_is_not_an_activation():
    file = {"file_path": r"C:\skills\pdf\SKILL.md"}
    assert skills("claude", ("Read", file)) == ["pdf"]
    assert skills("claude", ("Read", file), ("Edit", file)) == []
    assert skills("claude", ("Skill", {"command": "pdf"}), ("Edit", file)) == ["pdf"]
