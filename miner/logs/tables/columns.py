"""Which of a table's columns holds each field."""

import re
import shlex
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from miner.errors import NotALogError, UnreadableError
from miner.logs.problems import COLUMN_LIST_OPENING
from miner.query import ReadOptions
from miner.records import Source
from miner.text.keys import one_line
from miner.text.masking import Masker

# The column names recognised for each field. If several match an optional field, the one listed
# first is used.
_COLUMN_NAMES = {
    "phrase": "phrase query prompt utterance sentence text message question input user_query "
    "user_prompt user_message user_input query_text",
    "route": "route routes skill skills intent intents predicted prediction skill_name skill_id "
    "intent_name predicted_intent predicted_skill predicted_route routed_to selected_skill label",
    "confidence": "confidence score probability confidence_score intent_confidence conf",
    "runner_up": "runner_up second_choice",
    "runner_up_confidence": "runner_up_confidence runner_up_score",
    "time": "timestamp time ts datetime created_at event_time start_time logged_at date day",
    "user": "user_id user subject_id username sender_id",
    "tenant": "tenant_id tenant",
    "persona": "persona persona_key",
    "id": "request_id id",
    "count": "count requests request_count",
}
FIELDS = tuple(_COLUMN_NAMES)
# These names are tried only if the table has none of the field's names above.
_FALLBACK_NAMES = {
    "phrase": "initial_user_message input_transcript",
    "route": "topic_name",
    "time": "start_date_time start_date_time_utc",
}
# If the table also has a prediction column, a column with one of these names holds the true label.
_MAY_BE_TRUTH = ("label", "intent", "intents", "intentname", "skill", "skills", "skillname")
_PREDICTED_ROUTE = re.compile(
    r"(?:pred|predicted|detected|matched|classified|recogni[sz]ed)(?:intent|skill|route|label|class)"
    r"(?:name)?s?|(?:y|model|nlu|intent|skill|route|label)?pred(?:icted|iction)?s?"
)
_ANY_PREDICTION = re.compile(r".*pred(?:icted|iction)?")
_SPEAKER = (
    "role speaker sender author from sender_type author_type message_type direction event type"
)
_LAST_TOPIC = (
    "TopicName is the last topic of a session, so it may not be that of the first message. "
    "Copilot Studio's ConversationTranscript table has the topic of each message"
)
_REQUIRED = ("phrase", "route")
_MAX_COLUMNS_SHOWN = 30


@dataclass(frozen=True, slots=True)
class Column:
    spellings: tuple[str, ...]  # rows of one JSON file may differ in case
    inside: tuple[str, ...] = ()  # the rest of a dotted path

    @property
    def name(self) -> str:
        return ".".join([self.spellings[0], *self.inside])


def _bare_name(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).casefold()


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().casefold()


def columns_by_name(field: str, names: Iterable[str]) -> list[Column]:
    bare_names = {name: _bare_name(name) for name in sorted(names)}
    found = _named(_COLUMN_NAMES[field], bare_names)
    if field == "route":
        found = _routes_among(found, bare_names)
    return found or _named(_FALLBACK_NAMES.get(field, ""), bare_names)


def _routes_among(known: list[Column], bare_names: dict[str, str]) -> list[Column]:
    """The possible route columns, preferring a prediction to a true label.

    A prediction that may be of something other than the route is returned along with the label, so
    that the user is asked to choose.
    """

    def matching(pattern: re.Pattern[str]) -> list[Column]:
        return _named(
            " ".join(dict.fromkeys(filter(pattern.fullmatch, bare_names.values()))), bare_names
        )

    routes = [column for column in known if bare_names[column.name] not in _MAY_BE_TRUTH]
    if predicted := matching(_PREDICTED_ROUTE):
        return [*dict.fromkeys(routes + predicted)]
    return known + matching(_ANY_PREDICTION) if known and not routes else known


def speaker_column(names: Iterable[str]) -> Column | None:
    """The column, if any, that may say who wrote each row of a conversation."""
    return next(iter(_named(_SPEAKER, {name: _bare_name(name) for name in sorted(names)})), None)


def _named(wanted: str, bare_names: dict[str, str]) -> list[Column]:
    spellings = (
        tuple(name for name in bare_names if bare_names[name] == wanted_name)
        for wanted_name in wanted.replace("_", "").split()
    )
    return [Column(group) for group in spellings if group]


def mapped_column(path: str, names: Collection[str]) -> Column | None:
    """The column for a --map path. A column named `a.b` is preferred to key `b` of column `a`."""
    steps = path.split(".")
    for length in range(len(steps), 0, -1):
        wanted = ".".join(steps[:length])
        matches = [name for name in sorted(names) if _folded(name) == _folded(wanted)]
        if matches:
            return Column((wanted,) if wanted in matches else tuple(matches), tuple(steps[length:]))
    return None


@lru_cache(maxsize=256)  # many files share the same header
def required_fields_in(names: tuple[str, ...], options: ReadOptions) -> int:
    mapped = dict(options.mapping)
    return sum(
        bool(columns_by_name(f, names) or (f in mapped and mapped_column(mapped[f], names)))
        for f in _REQUIRED
    )


def choose_columns(
    names: Collection[str],
    folders: Collection[str],
    mapped: dict[str, Column],
    options: ReadOptions,
) -> tuple[dict[str, Column], tuple[str, ...]]:
    """Each field's column, and warnings. `mapped` has the columns of --map that the file holds."""
    absent = [f"{f}={path}" for f, path in options.mapping if f in FIELDS and f not in mapped]
    lacks = f"it has no column for --map {','.join(absent)}"
    seen = f"{COLUMN_LIST_OPENING}{_listed([*names, *folders])}"
    taken = {name for column in mapped.values() if not column.inside for name in column.spellings}
    own, folder_names = set(names) - taken, set(folders) - taken
    options_of = {
        f: [mapped[f]]
        if f in mapped
        else columns_by_name(f, own) or columns_by_name(f, folder_names)
        for f in FIELDS
    }
    if missing := [field for field in _REQUIRED if not options_of[field]]:
        cause = f"no column is recognised as the {' or the '.join(missing)}"
        raise (NotALogError if len(missing) == len(_REQUIRED) else UnreadableError)(
            f"{cause}{f', and {lacks}' if absent else ''}. {seen}. "
            f"Pass --map {','.join(f'{field}=COLUMN' for field in missing)}"
        )
    if ambiguous := [field for field in _REQUIRED if len(options_of[field]) > 1]:
        causes = (
            f"the {field} could be {' or '.join(column.name for column in options_of[field])}"
            for field in ambiguous
        )
        example = shlex.quote(",".join(f"{f}={options_of[f][0].name}" for f in ambiguous))
        raise UnreadableError(f"{', and '.join(causes)}. Choose, for example with --map {example}")
    chosen = {field: columns[0] for field, columns in options_of.items() if columns}
    warnings = [f"{lacks}, so the default column names were tried. {seen}"] if absent else []
    if [_bare_name(chosen[field].name) for field in _REQUIRED] == [
        "initialusermessage",
        "topicname",
    ]:
        warnings.append(_LAST_TOPIC)
    return chosen, tuple(warnings)


def _listed(names: Collection[str]) -> str:
    # If the header is missing, these cells are a user's words, so show only those that look like
    # column names.
    given = sorted(filter(None, (one_line(name[:1000]) for name in names)))
    shown = [Masker().mask(name) for name in given if _is_name(name)][:_MAX_COLUMNS_SHOWN]
    if not shown:
        return "unnamed: it needs a header" if given else "none"
    more = f" and {len(given) - len(shown):,} more" if len(given) > len(shown) else ""
    return ", ".join(shown) + more


def _is_name(cell: str) -> bool:
    return len(cell) <= 40 and len(cell.split()) <= 4 and not re.search(r'\d{3}|["{}]', cell)


def unmapped_warnings(mapping: Iterable[tuple[str, str]], sources: Sequence[Source]) -> list[str]:
    """A warning about the --map entries that no log used, which are usually typos."""
    unused = [
        f"{field}={path}"
        for field, path in mapping
        if not any(_accounts_for(source, field, path) for source in sources)
    ]
    if not unused:
        return []
    return [
        f"--map {','.join(unused)} was not used: no log has it, or its format takes no such "
        "mapping. `trigmine logs` shows what was read."
    ]


def _accounts_for(source: Source, field: str, path: str) -> bool:
    """Whether the source used this --map entry or warned about it. A table does one of the two."""
    if source.format in ("csv", "tsv", "json", "jsonl", "parquet"):
        return field not in ("conversation", "tool")
    return source.mapping.get(field) == path or f"{field}={path}" in (source.problem or "")
