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

# Of two columns for a field that is not required, the one named first here is read.
_USUAL = {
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
FIELDS = tuple(_USUAL)
# Read only in a table that has none of the usual names.
_OTHERWISE = {
    "phrase": "initial_user_message input_transcript",
    "route": "topic_name",
    "time": "start_date_time start_date_time_utc",
}
# Beside a prediction, a column of one of these names holds the true label.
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
    "Copilot Studio's ConversationTranscript table has each message's own"
)
_REQUIRED = ("phrase", "route")
_MOST_NAMED = 30


@dataclass(frozen=True, slots=True)
class Column:
    spellings: tuple[str, ...]  # rows of one JSON file may differ in case
    inside: tuple[str, ...] = ()  # the rest of a dotted path

    @property
    def name(self) -> str:
        return ".".join([self.spellings[0], *self.inside])


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).casefold()


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().casefold()


def usual_columns(field: str, names: Iterable[str]) -> list[Column]:
    plain = {name: _plain(name) for name in sorted(names)}
    found = _named(_USUAL[field], plain)
    if field == "route":
        found = _routes_among(found, plain)
    return found or _named(_OTHERWISE.get(field, ""), plain)


def _routes_among(usual: list[Column], plain: dict[str, str]) -> list[Column]:
    """A prediction wins over a true label. One that may be of something else is a doubt."""

    def matching(pattern: re.Pattern[str]) -> list[Column]:
        return _named(" ".join(dict.fromkeys(filter(pattern.fullmatch, plain.values()))), plain)

    routes = [column for column in usual if plain[column.name] not in _MAY_BE_TRUTH]
    if predicted := matching(_PREDICTED_ROUTE):
        return [*dict.fromkeys(routes + predicted)]
    return usual + matching(_ANY_PREDICTION) if usual and not routes else usual


def speaker_column(names: Iterable[str]) -> Column | None:
    """The one that may say who wrote each row of a conversation."""
    return next(iter(_named(_SPEAKER, {name: _plain(name) for name in sorted(names)})), None)


def _named(wanted: str, plain: dict[str, str]) -> list[Column]:
    spellings = (
        tuple(name for name in plain if plain[name] == usual)
        for usual in wanted.replace("_", "").split()
    )
    return [Column(some) for some in spellings if some]


def mapped_column(path: str, names: Collection[str]) -> Column | None:
    """A column named with dots is preferred to a path through a shorter one."""
    steps = path.split(".")
    for length in range(len(steps), 0, -1):
        wanted = ".".join(steps[:length])
        alike = [name for name in sorted(names) if _folded(name) == _folded(wanted)]
        if alike:
            return Column((wanted,) if wanted in alike else tuple(alike), tuple(steps[length:]))
    return None


@lru_cache(maxsize=256)  # many files have one header
def required_fields_in(names: tuple[str, ...], options: ReadOptions) -> int:
    mapped = dict(options.mapping)
    return sum(
        bool(usual_columns(f, names) or (f in mapped and mapped_column(mapped[f], names)))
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
    own, above = set(names) - taken, set(folders) - taken
    options_of = {
        f: [mapped[f]] if f in mapped else usual_columns(f, own) or usual_columns(f, above)
        for f in FIELDS
    }
    if missing := [field for field in _REQUIRED if not options_of[field]]:
        cause = f"no column is recognised as the {' or the '.join(missing)}"
        raise (NotALogError if len(missing) == len(_REQUIRED) else UnreadableError)(
            f"{cause}{f', and {lacks}' if absent else ''}. {seen}. "
            f"Pass --map {','.join(f'{field}=COLUMN' for field in missing)}"
        )
    if doubtful := [field for field in _REQUIRED if len(options_of[field]) > 1]:
        causes = (
            f"the {field} could be {' or '.join(column.name for column in options_of[field])}"
            for field in doubtful
        )
        example = shlex.quote(",".join(f"{f}={options_of[f][0].name}" for f in doubtful))
        raise UnreadableError(f"{', and '.join(causes)}. Choose, for example with --map {example}")
    chosen = {field: some[0] for field, some in options_of.items() if some}
    warnings = [f"{lacks}, so the usual names were tried. {seen}"] if absent else []
    if [_plain(chosen[field].name) for field in _REQUIRED] == ["initialusermessage", "topicname"]:
        warnings.append(_LAST_TOPIC)
    return chosen, tuple(warnings)


def _listed(names: Collection[str]) -> str:
    # Where the header is missing these are a user's words, so only what looks like a name is shown.
    given = sorted(filter(None, (one_line(name[:1000]) for name in names)))
    shown = [Masker().mask(name) for name in given if _is_name(name)][:_MOST_NAMED]
    if not shown:
        return "unnamed: it needs a header" if given else "none"
    more = f" and {len(given) - len(shown):,} more" if len(given) > len(shown) else ""
    return ", ".join(shown) + more


def _is_name(cell: str) -> bool:
    return len(cell) <= 40 and len(cell.split()) <= 4 and not re.search(r'\d{3}|["{}]', cell)


def unmapped_warnings(mapping: Iterable[tuple[str, str]], sources: Sequence[Source]) -> list[str]:
    """The part of --map that no log had a use for, which is usually a typing mistake."""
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
    """A table either reads the column, or warns that it lacks it."""
    if source.format in ("csv", "tsv", "json", "jsonl", "parquet"):
        return field not in ("conversation", "tool")
    return source.mapping.get(field) == path or f"{field}={path}" in (source.problem or "")
