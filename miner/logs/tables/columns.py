"""Which of a table's columns holds each field."""

import re
import shlex
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from miner.errors import UnreadableError
from miner.query import ReadOptions
from miner.text.lines import one_line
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
    spellings = (
        tuple(name for name in plain if plain[name] == usual)
        for usual in _USUAL[field].replace("_", "").split()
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


def required_fields_in(names: Collection[str], options: ReadOptions) -> int:
    mapped = dict(options.mapping)
    return sum(
        bool(usual_columns(f, names) or (f in mapped and mapped_column(mapped[f], names)))
        for f in _REQUIRED
    )


def choose_columns(
    names: Collection[str], mapped: dict[str, Column], options: ReadOptions
) -> tuple[dict[str, Column], tuple[str, ...]]:
    """Each field's column, and warnings. `mapped` has the columns of --map that the file holds."""
    absent = [f"{f}={path}" for f, path in options.mapping if f in FIELDS and f not in mapped]
    lacks = f"it has no column for --map {','.join(absent)}"
    seen = f"Its columns are {_listed(names)}"
    taken = {name for column in mapped.values() if not column.inside for name in column.spellings}
    free = [name for name in names if name not in taken]
    options_of = {f: [mapped[f]] if f in mapped else usual_columns(f, free) for f in FIELDS}
    if missing := [field for field in _REQUIRED if not options_of[field]]:
        cause = f"no column is recognised as the {' or the '.join(missing)}"
        raise UnreadableError(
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
    warnings = (f"{lacks}, so the usual names were tried. {seen}",) if absent else ()
    return {field: some[0] for field, some in options_of.items() if some}, warnings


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
