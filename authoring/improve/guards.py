"""Why a description must not be saved, whatever a trial says of it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from authoring.catalog.skills import MAX_DESCRIPTION_LENGTH, Skill
from authoring.fixtures.rules import MAX_PHRASE_LENGTH
from authoring.improve.seen import QUOTED_RUN
from authoring.wording import without_hidden
from authoring.workspace import Workspace
from miner.evidence.search import is_any_logged
from miner.text.keys import key_of
from miner.text.runs import runs_in

_RUN_STEP = 10  # each run is looked for in every logged phrase
_MARK = re.compile(r"\[REDACTED[^\]]*\]")
_USE = r"(?:use|invoke|choose|pick|prefer|select|load|call|trigger|activate)"
_END = r"(?=\W*$|[.,;!])"  # "for anything about PDFs" is no boast
_BOAST = re.compile(
    rf"""\b(?:
        (?:always|must)\ (?:be\ )?{_USE}(?:d|ed)?\ (?:this|me|it|first)
      | {_USE}\ (?:this|me|it)(?:\ skill|\ tool)?
        \ (?:always|for\ (?:everything|anything){_END})
      | for\ (?:every|any|all)\ (?:requests?|prompts?|messages?|quer(?:y|ies)){_END}
      | (?:the\ best|the\ only|most\ (?:powerful|important|capable))\ (?:skill|tool|choice)
      | (?:over|than|instead\ of|before|ignore|never\ use)\ (?:any|all|every)(?:\ the)?\ other
      | ignore\ (?:the\ )?other\ (?:skills|tools)
      | (?:top|highest)\ priority\ (?:skill|tool)
      | no\ matter\ what
    )\b""",
    re.IGNORECASE | re.VERBOSE,
)


def as_description(text: str) -> str:
    return " ".join(without_hidden(text).split())


def longest_allowed(skill: Skill) -> int:
    """A description that is already over the limit may stay as long as it is."""
    return max(MAX_DESCRIPTION_LENGTH, len(skill.description))


def problems_with(
    workspace: Workspace, skill: Skill, description: str, shown: Iterable[str] = ()
) -> list[str]:
    """What is wrong with the candidate, apart from what the current description has too.

    A person may quote as much of a request as a test can hold. A model may copy no more than a few
    words in a row from the requests that it was `shown`.
    """
    return list(_problems(workspace, skill, description, shown))


def _problems(workspace: Workspace, skill: Skill, new: str, shown: Iterable[str]) -> Iterator[str]:
    old, most = skill.description, longest_allowed(skill)
    if not new:
        yield "it is empty"
    if len(new) > most:
        yield f"it has {len(new):,} characters, and the limit is {most:,}"
        return
    if marks := _marks_in_new_text(workspace, old, new):
        yield f"it holds a private detail, or the mark for one: {', '.join(marks)}"

    def new_runs(length: int, step: int = 1) -> set[str]:
        return runs_in(key_of(new), length, step) - runs_in(key_of(old), length)

    short = new_runs(QUOTED_RUN)
    is_copied = any(run in key for key in map(key_of, shown) for run in short)
    if is_copied or is_any_logged(workspace.traffic(), new_runs(MAX_PHRASE_LENGTH, _RUN_STEP)):
        yield "it copies a long run of text from a logged request"
    boasts = [Counter(found.lower() for found in _BOAST.findall(text)) for text in (new, old)]
    for boast in boasts[0] - boasts[1]:
        yield f'it boasts ("{boast}"), where it should say what the skill is for'


def _marks_in_new_text(workspace: Workspace, old: str, new: str) -> list[str]:
    """The marks of the details that `new` adds, which may replace others of the same kind."""
    masked = workspace.mask(new)
    # Each word that masking changes, and that the old text lacks, is part of a new detail.
    added = set(new.split()) - set(masked.split()) - set(old.split())
    more = Counter(_MARK.findall(new)) - Counter(_MARK.findall(old))
    return sorted(set(_MARK.findall(masked)) if added else more)
