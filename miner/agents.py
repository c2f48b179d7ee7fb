"""The agents that trigmine knows: their folders, readers and drivers, and how they load skills."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

SCRATCH_PREFIX = "trigmine-scratch-"  # of the folders in which trigmine itself runs agents


@dataclass(frozen=True, slots=True)
class Home:
    """An agent's folder, which an environment variable can move."""

    variable: str
    default: str

    @property
    def path(self) -> Path:
        return Path(os.environ.get(self.variable) or self.default).expanduser()


@dataclass(frozen=True, slots=True)
class Cli:
    """What trigmine needs to run an agent."""

    driver: str  # the class that runs it, as `module:name`; only `authoring` loads it
    package: str  # on npm
    scratch_skills: str  # the folder of `project_skills` in which a test run puts the skills


@dataclass(frozen=True, slots=True, kw_only=True)
class Agent:
    title: str
    reader: str  # the log adapter for its transcripts, as `module:name`, to be imported late
    cli: Cli | None = None  # None if trigmine only reads its transcripts

    home: Home
    personal_skills: tuple[str, ...]  # below `home`, unless they start with ~
    plugins: tuple[str, ...] = ()  # globs below `home`
    project_skills: tuple[str, ...]

    # Where it looks below a folder of skills: one level down, in every folder but a skill's own,
    # or everywhere.
    search: Literal["one level", "outside skills", "everywhere"] = "everywhere"
    # The values of `disable-model-invocation` that close a skill to its model.
    closing_values: tuple[str, ...] = ()
    closing_file: str | None = None  # a file in the skill's folder that can close it instead
    longest_description: int | None = None  # its listing cuts a longer one
    listing_budget: int | None = None  # in characters, with default settings and a usual model
    budget_advice: str = ""  # how to give the listing more room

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
_TRUE = ("true", "yes", "on", "1")

# Keyed by the name that --from and --router take, which is also the program's name.
AGENTS = {
    "claude": Agent(
        title="Claude Code",
        reader="miner.logs.transcripts.claude:CLAUDE",
        cli=Cli("authoring.routers.agents.claude:Claude", "@anthropic-ai/claude-code", _CLAUDE),
        home=Home("CLAUDE_CONFIG_DIR", "~/.claude"),
        personal_skills=("skills",),
        plugins=("plugins/cache/*/*",),
        project_skills=(_CLAUDE,),
        search="one level",
        closing_values=_TRUE,
        longest_description=1536,
        listing_budget=8000,  # 1% of a context window of 200,000 tokens
        budget_advice="raise `skillListingBudgetFraction` in settings.json",
        transcript_folder="projects",
        transcripts=("*/*.jsonl", "*/*/subagents/**/agent-*.jsonl"),
        skill_tool="Skill",
        skill_name_keys=("skill", "command"),
    ),
    "codex": Agent(
        title="Codex",
        reader="miner.logs.transcripts.codex:CODEX",
        cli=Cli("authoring.routers.agents.codex:Codex", "@openai/codex", _SHARED),
        home=Home("CODEX_HOME", "~/.codex"),
        personal_skills=("skills", f"~/{_SHARED}"),
        plugins=("plugins/cache/*/*",),
        project_skills=(_SHARED, ".codex/skills"),
        closing_file="agents/openai.yaml",
        longest_description=1024,
        listing_budget=8000,  # if it does not know the context window's size; else 2% of that
        budget_advice="in config.toml, raise `skills.max_context_tokens` and turn off the feature "
        "`omit_skill_descriptions`",
        transcript_folder="",
        transcripts=("*sessions/**/rollout-*.jsonl", "*sessions/**/rollout-*.jsonl.zst"),
    ),
    "gemini": Agent(
        title="Gemini CLI",
        reader="miner.logs.transcripts.gemini:GEMINI",
        cli=Cli("authoring.routers.agents.gemini:Gemini", "@google/gemini-cli", ".gemini/skills"),
        home=Home("GEMINI_CLI_HOME", "~"),
        personal_skills=(_SHARED, ".gemini/skills"),
        plugins=(".gemini/extensions/*",),
        project_skills=(_SHARED, ".gemini/skills"),
        search="one level",
        transcript_folder=".gemini/tmp",
        transcripts=("*/chats/**/*.jsonl", "*/chats/**/*.json"),
        reader_priority=1,  # its older files are one JSON document, not lines
        skill_tool="activate_skill",
        skill_name_keys=("name",),
    ),
    "opencode": Agent(
        title="OpenCode",
        reader="miner.logs.transcripts.opencode:OPENCODE",
        # Not .opencode/skills: it installs npm packages into every .opencode that it finds.
        cli=Cli("authoring.routers.agents.opencode:OpenCode", "opencode-ai", _SHARED),
        home=Home("XDG_CONFIG_HOME", "~/.config"),
        personal_skills=("opencode/skills", "opencode/skill", f"~/{_CLAUDE}", f"~/{_SHARED}"),
        project_skills=(".opencode/skills", ".opencode/skill", _CLAUDE, _SHARED),
        data_home=Home("XDG_DATA_HOME", "~/.local/share"),
        transcript_folder="opencode",
        transcripts=("opencode*.db",),
        older_transcripts=("storage/session/*/*.json",),
        reader_priority=2,  # none of its files is JSON Lines, so this saves trying to parse lines
        skill_tool="skill",
        skill_name_keys=("name", "id"),
    ),
    "copilot": Agent(
        title="Copilot CLI",
        reader="miner.logs.transcripts.copilot:COPILOT",
        cli=Cli("authoring.routers.agents.copilot:Copilot", "@github/copilot", ".github/skills"),
        home=Home("COPILOT_HOME", "~/.copilot"),
        personal_skills=("skills", f"~/{_SHARED}"),
        plugins=("installed-plugins/*/*",),
        project_skills=(".github/skills", _CLAUDE, _SHARED),
        search="outside skills",
        closing_values=_TRUE,
        listing_budget=15_000,
        transcript_folder="session-state",
        transcripts=("*/events.jsonl", "*.jsonl"),
        skill_tool="skill",
        skill_name_keys=("skill",),
    ),
    "cursor": Agent(
        title="Cursor",
        reader="miner.logs.transcripts.cursor:CURSOR",
        home=Home("CURSOR_CONFIG_DIR", "~/.cursor"),
        personal_skills=("skills", *(f"~/{one}" for one in (_SHARED, _CLAUDE, ".codex/skills"))),
        project_skills=(".cursor/skills", _SHARED, _CLAUDE, ".codex/skills"),
        closing_values=("true",),
        transcript_folder="projects",
        transcripts=("*/agent-transcripts/**/*.jsonl",),
    ),
    "pi": Agent(
        title="pi",
        reader="miner.logs.transcripts.pi:PI",
        home=Home("PI_CODING_AGENT_DIR", "~/.pi/agent"),
        personal_skills=("skills", f"~/{_SHARED}"),
        project_skills=(".pi/skills", _SHARED),
        search="outside skills",
        closing_values=("true",),
        transcript_folder="sessions",
        transcripts=("**/*.jsonl",),
    ),
    "openclaw": Agent(
        title="OpenClaw",
        reader="miner.logs.transcripts.pi:OPENCLAW",
        home=Home("OPENCLAW_STATE_DIR", "~/.openclaw"),
        personal_skills=("skills", "workspace/skills", f"~/{_SHARED}"),
        project_skills=("skills", _SHARED),
        search="outside skills",
        closing_values=_TRUE,
        transcript_folder="agents",
        transcripts=(
            "*/sessions/*.jsonl",
            "*/sessions/*.jsonl.reset.*",
            "*/agent/openclaw-agent.sqlite",
        ),
        reader_priority=3,  # OpenCode's reader would take its database, and pi's its sessions
    ),
}
CLIS = {name: agent.cli for name, agent in AGENTS.items() if agent.cli}
