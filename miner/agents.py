"""The agent CLIs that trigmine knows: their folders, their log readers and their drivers."""

import os
from dataclasses import dataclass
from pathlib import Path

SCRATCH_PREFIX = "trigmine-scratch-"  # of the folders in which trigmine itself runs agents


@dataclass(frozen=True, slots=True)
class Home:
    """An agent's folder, which an environment variable can move."""

    variable: str
    default: str

    @property
    def path(self) -> Path:
        return Path(os.environ.get(self.variable) or self.default).expanduser()


@dataclass(frozen=True, slots=True, kw_only=True)
class Agent:
    # These two are `module:name`, so that neither is imported before it is needed.
    reader: str  # the log adapter for its transcripts
    driver: str  # the class that runs its CLI; only `authoring` loads it
    package: str  # on npm

    home: Home
    personal_skills: tuple[str, ...]  # below `home`, unless they start with ~
    plugins: tuple[str, ...] = ()  # globs below `home`
    project_skills: tuple[str, ...]
    scratch_skills: str  # the folder of `project_skills` in which a test run puts the skills

    data_home: Home | None = None  # if its transcripts are not below `home`
    transcript_folder: str
    # Narrow globs, since settings and credentials lie beside the transcripts.
    transcripts: tuple[str, ...]
    older_transcripts: tuple[str, ...] = ()  # read only when the others match nothing
    reader_priority: int = 0  # readers with a higher priority are tried on a file first

    # The tool that loads a skill, and the keys of its input that may hold the skill's name.
    skill_tool: str | None = None
    skill_name_keys: tuple[str, ...] = ()


_SHARED, _CLAUDE = ".agents/skills", ".claude/skills"

# Keyed by the name that --from and --router take, which is also the program's name.
AGENTS = {
    "claude": Agent(
        reader="miner.logs.transcripts.claude:CLAUDE",
        driver="authoring.routers.agents.claude:Claude",
        package="@anthropic-ai/claude-code",
        home=Home("CLAUDE_CONFIG_DIR", "~/.claude"),
        personal_skills=("skills",),
        plugins=("plugins/cache/*/*",),
        project_skills=(_CLAUDE,),
        scratch_skills=_CLAUDE,
        transcript_folder="projects",
        transcripts=("*/*.jsonl", "*/*/subagents/**/agent-*.jsonl"),
        skill_tool="Skill",
        skill_name_keys=("skill", "command"),
    ),
    "codex": Agent(
        reader="miner.logs.transcripts.codex:CODEX",
        driver="authoring.routers.agents.codex:Codex",
        package="@openai/codex",
        home=Home("CODEX_HOME", "~/.codex"),
        personal_skills=("skills", f"~/{_SHARED}"),
        plugins=("plugins/cache/*/*",),
        project_skills=(_SHARED, ".codex/skills"),
        scratch_skills=_SHARED,
        transcript_folder="",
        transcripts=("*sessions/**/rollout-*.jsonl", "*sessions/**/rollout-*.jsonl.zst"),
    ),
    "gemini": Agent(
        reader="miner.logs.transcripts.gemini:GEMINI",
        driver="authoring.routers.agents.gemini:Gemini",
        package="@google/gemini-cli",
        home=Home("GEMINI_CLI_HOME", "~"),
        personal_skills=(_SHARED, ".gemini/skills"),
        plugins=(".gemini/extensions/*",),
        project_skills=(_SHARED, ".gemini/skills"),
        scratch_skills=".gemini/skills",
        transcript_folder=".gemini/tmp",
        transcripts=("*/chats/**/*.jsonl", "*/chats/**/*.json"),
        reader_priority=1,  # its older files are one JSON document, not lines
        skill_tool="activate_skill",
        skill_name_keys=("name",),
    ),
    "opencode": Agent(
        reader="miner.logs.transcripts.opencode:OPENCODE",
        driver="authoring.routers.agents.opencode:OpenCode",
        package="opencode-ai",
        home=Home("XDG_CONFIG_HOME", "~/.config"),
        personal_skills=("opencode/skills", "opencode/skill", f"~/{_CLAUDE}", f"~/{_SHARED}"),
        project_skills=(".opencode/skills", ".opencode/skill", _CLAUDE, _SHARED),
        scratch_skills=_SHARED,  # it installs npm packages into every .opencode that it finds
        data_home=Home("XDG_DATA_HOME", "~/.local/share"),
        transcript_folder="opencode",
        transcripts=("opencode*.db",),
        older_transcripts=("storage/session/*/*.json",),
        reader_priority=2,  # none of its files is JSON Lines, so this saves trying to parse lines
        skill_tool="skill",
        skill_name_keys=("name",),
    ),
    "copilot": Agent(
        reader="miner.logs.transcripts.copilot:COPILOT",
        driver="authoring.routers.agents.copilot:Copilot",
        package="@github/copilot",
        home=Home("COPILOT_HOME", "~/.copilot"),
        personal_skills=("skills", f"~/{_SHARED}"),
        plugins=("installed-plugins/*/*",),
        project_skills=(".github/skills", _CLAUDE, _SHARED),
        scratch_skills=".github/skills",
        transcript_folder="session-state",
        transcripts=("*/events.jsonl", "*.jsonl"),
        skill_tool="skill",
        skill_name_keys=("skill",),
    ),
}
