"""Every setting, declared once.

Each field of `Settings` defines a key of trigmine.yaml. A field with an `Option` also defines a
command-line option and a keyword of `Project`, both of which override the file.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from keyword import iskeyword
from pathlib import Path
from typing import Any, Literal

from authoring import setting_values as values
from authoring.setting_values import GivenValue, SettingValue
from miner.agents import AGENTS
from miner.errors import did_you_mean
from miner.query import DEFAULT_SIMILARITY

TextPairs = tuple[tuple[str, str], ...]
# Which commands have the option: all, those that read logs, or those that rank requests.
OptionGroup = Literal["project", "logs", "ranking"]


@dataclass(frozen=True, slots=True)
class Option:
    group: OptionGroup
    metavar: str | None
    help: str
    choices: Callable[[], Iterable[str]] | None = None


@dataclass(frozen=True, slots=True)
class Setting:
    read: Callable[[SettingValue], Any]  # checks a value, and converts it
    default: Any = None
    option: Option | None = None
    key: str = ""  # by default, the name of its field
    in_file: bool = True  # whether trigmine.yaml may set it
    # Whether the setting can run a program, use the network or use a path outside the project. If
    # so, its value in trigmine.yaml needs the user's permission.
    needs_permission: bool = False
    is_log_source: bool = False  # giving one overrides every log source in trigmine.yaml

    @property
    def keyword(self) -> str:
        return f"{self.key}_" if iskeyword(self.key) else self.key

    @property
    def flag(self) -> str:
        return f"--{self.key.replace('_', '-')}"


def setting(read: Callable[[SettingValue], Any], default: Any = None, **details: Any) -> Any:
    return field(default=default, metadata={Setting: Setting(read, default, **details)})


@dataclass(frozen=True, slots=True)
class Settings:
    path: Path | None = None  # the trigmine.yaml that was read

    skills: Path | None = setting(
        values.read_folder,
        option=Option("project", "DIR", "The folder that holds the skills."),
        needs_permission=True,
    )
    allow: tuple[str, ...] = setting(
        values.read_several,
        (),
        option=Option(
            "project",
            "SETTING",
            "Let this setting of trigmine.yaml, such as router, run a program, use the network "
            "or leave the project, without asking. Repeatable.",
            choices=lambda: GUARDED_SETTINGS,
        ),
        in_file=False,
    )
    logs: tuple[str, ...] = setting(
        values.read_log_paths,
        (),
        option=Option("logs", "PATH", "A log file, folder or glob. Repeatable."),
        needs_permission=True,
        is_log_source=True,
    )
    agents: tuple[str, ...] = setting(
        values.read_agents,
        (),
        key="from",
        option=Option(
            "logs",
            None,
            "Read this agent's own transcripts and skills. Repeatable.",
            choices=lambda: AGENTS,
        ),
        needs_permission=True,
        is_log_source=True,
    )
    loki: str | None = setting(
        values.read_one,
        option=Option("logs", "URL", "Read from this Loki; needs --query."),
        needs_permission=True,
        is_log_source=True,
    )
    query: str | None = setting(
        values.read_one, option=Option("logs", "LOGQL", "The lines to ask Loki for.")
    )
    map: TextPairs = setting(  # (field, column)
        values.read_columns,
        (),
        option=Option(
            "logs",
            "FIELD=COLUMN,...",
            "A table's columns, as in phrase=text,route=intent.name,confidence=score.",
        ),
    )
    no_route: tuple[str, ...] = setting(
        values.read_routes,
        (),
        option=Option("logs", "VALUE", "A logged value that means no route. Repeatable."),
    )
    aliases: TextPairs = setting(values.read_pairs, ())  # (name in the logs, name in the catalog)
    ignore_skills: tuple[str, ...] = setting(values.read_several, ())
    include_headless: bool = setting(
        values.read_flag,
        False,
        option=Option("logs", None, "Keep prompts that a script or an SDK sent to an agent."),
    )
    project: bool = setting(
        values.read_flag,
        False,
        option=Option(
            "logs",
            None,
            "Keep only this project's conversations, even in transcripts that --logs names.",
        ),
    )
    all_projects: bool = setting(
        values.read_flag,
        False,
        option=Option(
            "logs",
            None,
            "With --from, read the conversations of every project, not only this one's.",
        ),
        needs_permission=True,
    )
    encoding: str | None = setting(
        values.read_encoding,
        option=Option(
            "logs",
            "NAME",
            "The encoding of logs that are not UTF-8, as in cp1250 (default: detected).",
        ),
    )
    since: str | None = setting(
        values.read_one,
        option=Option(
            "logs",
            "WHEN",
            "Start of the window (UTC): 2026-05-01, 2026-W18, or 30d before the newest request.",
        ),
    )
    until: str | None = setting(
        values.read_one, option=Option("logs", "WHEN", "End of the window, in the same forms.")
    )
    tenant: str | None = setting(
        values.read_one, option=Option("logs", "ID", "Count only this tenant's requests.")
    )
    similarity: float = setting(
        values.read_fraction,
        DEFAULT_SIMILARITY,
        option=Option(
            "logs", "0..1", "How alike two phrases must be to count as one (default 0.8)."
        ),
    )
    min_users: int = setting(
        values.read_count,
        1,
        option=Option(
            "logs",
            "N",
            "Hide phrases that fewer people typed (default 1). They still count in the rates.",
        ),
    )
    no_cache: bool = setting(
        values.read_flag,
        False,
        option=Option("logs", None, "Read the logs again, without the cache."),
        in_file=False,
    )
    classifier_version: str | None = setting(values.read_one)
    router: tuple[str, ...] = setting(values.read_several, (), needs_permission=True)
    models: TextPairs = setting(values.read_agent_models, ())  # (agent, model)
    llm: str | None = setting(values.read_one, needs_permission=True)  # an agent or a URL
    llm_model: str | None = setting(values.read_one)
    mask: TextPairs = setting(values.read_masks, ())  # (name, regex)
    # ("positive" or "negative", the phrases that a fixture needs)
    floors: tuple[tuple[str, int], ...] = setting(values.read_floors, ())
    lint_ignore: tuple[str, ...] = setting(values.read_several, ())  # validated by lint
    ledger: Path | None = setting(values.read_path, needs_permission=True)
    semantic: bool | None = setting(
        values.read_flag,
        option=Option(
            "ranking",
            None,
            "Rank by meaning, downloading the model if need be, or by wording alone "
            "(default: by meaning if the model is already downloaded).",
        ),
        needs_permission=True,
    )
    # A name on the model hub, or a folder.
    semantic_model: str | Path | None = setting(values.read_model, needs_permission=True)


# Keyed by the name of the field in `Settings`.
SETTINGS: dict[str, Setting] = {
    one.name: replace(declared, key=declared.key or one.name)
    for one in fields(Settings)
    if (declared := one.metadata.get(Setting))
}
GUARDED_SETTINGS: tuple[str, ...] = tuple(
    one.key for one in SETTINGS.values() if one.needs_permission
)
LOG_SOURCES = {name: one.default for name, one in SETTINGS.items() if one.is_log_source}


def read_keywords(keywords: Mapping[str, object], folder: Path) -> dict[str, Any]:
    """Convert keywords of `Project` to fields of `Settings`. Relative paths start at `folder`.

    None, an empty list and a flag that is off do not override trigmine.yaml.
    """
    names = {one.keyword: name for name, one in SETTINGS.items() if one.option}
    given = {}
    for keyword, written in keywords.items():
        if keyword not in names:
            raise TypeError(
                f"There is no setting {keyword!r}. {did_you_mean(keyword, names, 1)}".strip()
            )
        if written is not None:
            declared = SETTINGS[names[keyword]]
            value = declared.read(GivenValue(keyword, written, folder))
            if value or declared.default is None:
                given[names[keyword]] = value
    return given
