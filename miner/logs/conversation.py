"""Converts a conversation's turns to requests, noting any correction that the person made next."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from miner.logs.adapter import OTHER_PROJECT, ROUTE_SEPARATOR, Request
from miner.logs.listing import Listing
from miner.text.keys import NUMBER_TOKEN, rough_key_of

COMMAND = "command"  # a built-in command of the agent, such as /clear
FOLLOW_UP = "follow_up"
HEADLESS = "headless"
INTERRUPTED = "interrupted"
INVOKED_BY_NAME = "invoked_by_name"
MID_TURN = "mid_turn"
SUBAGENT = "subagent"
# The commands after which the model no longer has the conversation so far.
CLEARS = re.compile(r"/(?:clear|new|reset|compact|compress)(?:\s|$)")


@dataclass(slots=True)
class Turn:
    """What a person sent, and what the agent did before their next message."""

    text: str
    skills: list[str] = field(default_factory=list)  # the skills that the model chose
    named: list[str] = field(default_factory=list)  # the skills that the person invoked by name
    # The skills loaded earlier, which an agent does not load again.
    loaded: list[str] = field(default_factory=list)
    id: str | None = None
    time: int | None = None  # epoch nanoseconds
    user: str | None = None
    reason: str | None = None  # why it is left out, if the reader knows: "headless", "interrupted"
    # True unless the turn is known to come from the project being filtered for, if there is one.
    is_elsewhere: bool = False
    is_scripted: bool = False  # from a headless run or one of trigmine's, so not the person's use
    is_typed: bool = True  # False for a task that a program gave, such as an accepted plan
    is_mid_turn: bool = False  # typed while the agent was still working on the turn before
    nested: list[str] = field(default_factory=list)  # the skills that other skills loaded
    listing: Listing | None = None
    delegated: list[str] = field(default_factory=list)  # ids of the tasks given to subagents


def requests_of(turns: Sequence[Turn], conversation: str = "") -> list[Request]:
    """One record for each turn. A turn that is not a routing decision has a `reason`."""
    for turn in turns:
        turn.named += [s for s in turn.skills if s not in turn.named and _names(turn.text, s)]
    _leave_out_overlaps(turns)
    requests, real = [], []
    for turn in turns:
        is_follow_up = not turn.named and is_reply(turn.text)
        reason = INVOKED_BY_NAME if turn.named else FOLLOW_UP if is_follow_up else None
        after_reply = turn.skills if is_follow_up or not turn.is_typed else []
        request = Request(
            phrase=turn.text,
            routes=ROUTE_SEPARATOR.join(turn.skills),
            id=turn.id,
            time=turn.time,
            user=turn.user,
            reason=turn.reason or reason or (OTHER_PROJECT if turn.is_elsewhere else None),
            previous=None,
            loaded=_joined(turn.loaded),
            conversation=None if turn.is_elsewhere or turn.is_scripted else conversation,
            listing=turn.listing.id if turn.listing else None,
            named=_joined(turn.named),
            after_reply=_joined([*after_reply, *turn.nested]),
        )
        requests.append(request)
        if (
            not is_follow_up
            and turn.is_typed
            and turn.reason not in (COMMAND, HEADLESS)
            and (turn.text or turn.named)
        ):
            real.append((turn, request))
    for (turn, request), (following, next_request) in pairwise(real):
        if turn.is_elsewhere or following.is_elsewhere:
            continue
        next_request["previous"] = turn.text
        if not request["reason"] and (wanted := _wanted_instead(turn, following)):
            request["corrected_to"] = ROUTE_SEPARATOR.join(wanted)
            # If the person had to ask again, the skill was missed even if it was already loaded.
            request["loaded"] = _joined(sorted({*turn.loaded} - {*wanted}))
    return requests


def _joined(skills: Iterable[str]) -> str | None:
    return ROUTE_SEPARATOR.join(skills) or None


def _names(text: str, skill: str) -> bool:
    """Whether the text has /skill or $skill as a word of its own, and not as part of a path."""
    name = re.escape(skill.rpartition(":")[2])
    mention = rf"(?<![A-Za-z0-9_./~\\<-])[/$](?:[\w.-]+:)?{name}(?![A-Za-z0-9_/-]|[.:][A-Za-z0-9])"
    return re.search(mention, text) is not None


def _leave_out_overlaps(turns: Sequence[Turn]) -> None:
    """Leaves out a request and the remarks typed during it, if a skill may be for any of them.

    A request that had its skill before the remark keeps it.
    """
    overlapping: list[Turn] = []
    for turn in turns:
        if not turn.is_mid_turn:
            overlapping = []
        chosen = {*turn.skills} - {*turn.named}
        waiting = [one for one in overlapping if not (one.skills or one.named)]
        is_repeat = chosen <= {skill for one in overlapping for skill in one.skills + one.named}
        if chosen and (waiting or is_repeat):
            for one in (*waiting, turn):
                one.reason = one.reason or (None if one.named else MID_TURN)
        overlapping.append(turn)


def _wanted_instead(turn: Turn, following: Turn) -> list[str]:
    new = [skill for skill in following.named or following.skills if skill not in turn.skills]
    if following.named:
        return [skill for skill in new if _invokes_for(turn.text, following.text, skill)]
    return new if new and _asks_again(turn.text, following.text) else []


_REPLIES = """
    y, n, yes, yeah, yep, yup, no, nope, ok, okay, k, sure, fine, good, great, perfect, nice, cool,
    right, correct, exactly, agreed, alright, all right, approved, confirm, confirmed, done, lgtm,
    sounds good, looks good, looks good to me, that works, thats fine, thats right, got it, thanks,
    thank you, thx, please, pls, go, go on, go ahead, go for it, go with, lets go, carry on,
    keep going, continue, proceed, resume, next, do it, do that, do so, lets do it, lets do that,
    please do, try again, retry, again, stop, wait, cancel, never mind, nevermind, skip, both, all,
    all of them, option, number, the first, the second, the third, the last, first, second, third,
    one, two, three, that one, a, b, c, d, and, then, now, just, hmm,
    co, khong, vang, da, u, uh, um, oke, duoc, dung, roi, dong y, tiep, tiep tuc, lam di, lam tiep,
    cu lam, thu lai, cam on, di, nhe, nha, ban, si, oui, ja, nein, non, gracias, merci, danke,
    weiter, continua, 好, 好的, 是, 是的, 继续, 谢谢, はい, 続けて
"""
_FOLLOW_UPS = frozenset({*map(rough_key_of, _REPLIES.split(",")), NUMBER_TOKEN})
_LONGEST_FOLLOW_UP = 60
_MAX_REPLY_WORDS = 4

_FILLERS = """
    a an the this that these those it its i me my we us our you your of to for in on at by with
    from into as and or but so is are was be do does can could would will should please just no not
    dont meant mean want need like actually instead again some all what how up out
    cho cua cac nhung mot nay do la va voi toi minh ban giup hay di nhe khong
"""
_FILLER_WORDS = frozenset(_FILLERS.split())
# A message that opens like this starts the next step. It is not a repeat of the last request,
# though it often shares words with it.
_STARTS_NEXT_STEP = re.compile(
    r"(?:(?:ok|okay|and) )?(?:now|then|next|also|thanks|thank you|great|good|perfect|bay gio)\b"
)
# Thai, kana and Chinese are written without spaces, so each character bigram counts as a word.
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]+")
_REFERS_BACK = re.compile(r"\b(?:that|this|it|above|instead|again)\b")
_INVOCATION_WORDS = {"use", "using", "skill", "try", "run", "above"}
_COMPARED_CHARACTERS = 1000
_OPENING_CHARACTERS = 200  # later text may be pasted, and could contain any word
_STEM_LETTERS = 6


def is_reply(text: str) -> bool:
    """Whether the text only answers the agent, as "yes", "ok go ahead" and "2" do."""
    if not text.strip() or len(text) > _LONGEST_FOLLOW_UP:
        return False
    if not any(map(str.isalnum, text)):
        return True
    words = rough_key_of(text).split()
    ends = {0}  # the word positions at which a sequence of known replies can end
    for end in range(1, len(words) + 1):
        starts = ends.intersection(range(end - _MAX_REPLY_WORDS, end))
        if any(" ".join(words[start:end]) in _FOLLOW_UPS for start in starts):
            ends.add(end)
    return len(words) in ends


def _asks_again(first: str, second: str) -> bool:
    """Whether `second` repeats the request in `first`.

    It does if their keys are equal, or if they share at least two content words that make up at
    least half of the shorter text's and a quarter of the longer text's.
    """
    keys = [rough_key_of(text[:_COMPARED_CHARACTERS]) for text in (first, second)]
    if _STARTS_NEXT_STEP.match(keys[1]):
        return False
    fewer, more = sorted(map(_content_words, keys), key=len)
    return keys[0] == keys[1] or len(fewer & more) >= max(2, len(fewer) / 2, len(more) / 4)


def _invokes_for(request: str, invocation: str, skill: str) -> bool:
    """Whether the person invoked `skill` to handle the earlier `request`.

    They did if the invocation repeats the request or refers to it, or the request names the skill.
    """
    name = skill.rpartition(":")[2]
    command = rf"^Use the skill \S+$|\[?[/$](?:[\w.-]+:)?{re.escape(name)}(?:\]\(\S*\))?"
    arguments = re.sub(command, " ", invocation[:_COMPARED_CHARACTERS])
    arguments_key = rough_key_of(arguments)
    if _STARTS_NEXT_STEP.match(arguments_key):
        return False
    if _content_words(arguments_key) - _INVOCATION_WORDS:
        return _asks_again(request, arguments) or _asks_again(request, f"{name} {arguments}")
    stems = _stems(name)
    is_named = len(stems & _stems(request[:_OPENING_CHARACTERS])) >= max(1, len(stems) / 2)
    return is_named or _REFERS_BACK.search(arguments_key) is not None


def _stems(text: str) -> set[str]:
    return {
        word[:_STEM_LETTERS] for word in _content_words(rough_key_of(re.sub("[-_]", " ", text)))
    }


def _content_words(key: str) -> set[str]:
    words = set(_UNSPACED.sub(" ", key).split()) - _FILLER_WORDS
    words |= {a + b for run in _UNSPACED.findall(key) for a, b in pairwise(run)}
    return {word.removesuffix("s") for word in words if word[0].isalnum()}
