"""What a review prints. Every line passes through `say` or `line`, which defuse users' text."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from rich.text import Text

from authoring import terminal
from authoring.fixtures.files import unified_diff
from authoring.fixtures.rules import MAX_PHRASE_LENGTH, Violation
from authoring.project.case_records import Pick
from authoring.review.cards import Card
from authoring.review.writing import Edit
from authoring.terminal import percent, plural, rate_text, visible
from miner.evidence.records import Cluster, Pool, Queue, Variant

if TYPE_CHECKING:
    from miner.evidence.coverage import Coverage

VARIANTS_SHOWN = 3
LONGEST_SHOWN = 600  # characters; a pasted document must not push its evidence off the screen

QUEUE_TITLES: dict[Queue, str] = {
    "missed": "went elsewhere, but may belong here",
    "suspect": "came here, but may not belong",
    "positive": "came here, and no test covers it",
    "negative": "a near miss that went elsewhere",
}
LEGEND = "p positive  n negative  a ambiguous  r reject  s skip  u undo  q finish  ? more"
IDLE_LEGEND = "o type a phrase of your own  u undo  q finish"
HELP = {
    "p": ("positive", "it must route to this skill"),
    "n": ("negative", "it must not; you say where it belongs"),
    "a": ("ambiguous", "no one route is right; not offered again"),
    "r": ("reject", "not worth a test; not offered again"),
    "s": ("skip", "undecided; offered again next time"),
    "v": ("variant", "use another variant as the phrase"),
    "x": ("split", "decide on one variant by itself"),
    "e": ("edit", "change or shorten the phrase"),
    "t": ("turn before", "show what the person typed before this, if the log tells"),
    "o": ("own phrase", "type a phrase of your own"),
    "u": ("undo", "take back the last step"),
    "j": ("next queue", "leave the rest of this queue for later"),
    "q": ("finish", "see the diff; no fixture changes until you confirm it"),
    "?": ("help", "show this list"),
}


def say(text: str = "", style: str = "", *, indent: int = 0) -> None:
    console = terminal.out()
    for part in Text(visible(text), style).wrap(console, max(20, console.width - indent)):
        part.rstrip()
        console.print(Text(" " * indent) + part, soft_wrap=True)


def line(text: str, style: str = "") -> None:
    """Unwrapped, so that a path or a command in it can be copied."""
    terminal.out().print(Text(visible(text), style), soft_wrap=True)


def help_text() -> None:
    for key, (name, meaning) in HELP.items():
        say(f"{key}  {name:<11} {meaning}", indent=2)
    say("Each decision is saved at once, so Ctrl-C loses nothing.", indent=2)


def opening(skill: str, coverage: Coverage, *, has_cards: bool = False) -> None:
    rows = [row for row in coverage.expectations if row.skill == skill]
    positives = sum(row.is_positive for row in rows)
    say()
    say(skill, "bold")
    if coverage.traffic.requests:
        say(f"Untested requests: {rate_text(coverage.rates(skill).all)}")
    elif not has_cards:
        say("There are no logged requests to offer, so the phrases will be your own.")
    if rows:
        negatives = len(rows) - positives
        say(f"Its fixture holds {plural(positives, 'positive')}, {plural(negatives, 'negative')}:")
    for is_positive, sign in ((True, "+"), (False, "-")):
        same = [row for row in rows if row.is_positive == is_positive]
        for row in same[:5]:
            arrow = "" if is_positive else f" → {row.target or 'none'}"
            say(f'{sign} "{row.phrase}"{arrow}', "dim", indent=2)
        if len(same) > 5:
            say(f"{sign} and {len(same) - 5} more", "dim", indent=2)


def queue_sizes(left: Sequence[int]) -> None:
    mistakes, positives, negatives = left
    if any(left):
        say(
            f"To review: {plural(mistakes, 'possible misroute')}, "
            f"{plural(positives, 'likely positive')}, {plural(negatives, 'likely negative')}."
        )


def card(card: Card, left: int, later: int) -> None:
    say()
    if card.candidate:
        queue = card.candidate.queue
        jump = " · j next queue" if later else ""
        say(f"── {queue}: {QUEUE_TITLES[queue]} · {left} left{jump}", "cyan")
    elif card.imported:
        say(f"── import: item {card.imported.item} of {card.imported.file} · {left} left", "cyan")
    else:
        say(f"── source: {card.source}", "cyan")
    say(f'"{shortened(card.phrase)}"', "bold", indent=2)
    if card.phrase != card.original:
        say(f'edited from "{shortened(card.original)}"', "dim", indent=2)
    evidence(card)
    if card.other_variants:
        more = len(card.other_variants) - VARIANTS_SHOWN
        lead = f"{more} more · " if more > 0 else ""
        split = " · x split one off" if card.can_split else ""
        say(f"{lead}v use a variant{split}", "dim", indent=4)
    if len(card.phrase) > MAX_PHRASE_LENGTH:
        say(
            f"{len(card.phrase):,} characters, and a fixture takes {MAX_PHRASE_LENGTH}: "
            "press e to shorten it.",
            "yellow",
            indent=2,
        )


def evidence(card: Card, indent: int = 2) -> None:
    if card.imported:
        label = "should trigger" if card.imported.should_trigger else "should not trigger"
        say(f"the file says: {label}", indent=indent)
        if card.routing:
            say(f"in the logs: routed to {card.routing.route or 'no skill'}", indent=indent)
    if card.candidate is None:
        return
    cluster = card.candidate.cluster
    say(" · ".join(_facts(cluster)), indent=indent)
    routed = f"routed to {cluster.route or 'no skill'}"
    if cluster.confidence is not None:
        routed += f" · confidence {cluster.confidence:.2f}"
    if cluster.hesitated:
        routed += f" · the router hesitated on {cluster.hesitated:,}"
    say(routed, indent=indent)
    say(f"why: {card.candidate.why}", indent=indent)
    for variant in card.other_variants[:VARIANTS_SHOWN]:
        say(
            f'also {variant.requests:,}× "{shortened(variant.phrase, 160)}"',
            "dim",
            indent=indent + 2,
        )


def _facts(cluster: Cluster) -> list[str]:
    facts = [plural(cluster.requests, "request")]
    if cluster.users is not None:
        facts.append(plural(cluster.users, "user"))
    if len(cluster.weeks) > 1:
        facts.append(f"{len(cluster.weeks)} weeks, {cluster.weeks[0]}..{cluster.weeks[-1]}")
    else:
        facts.extend(cluster.weeks)
    return facts


def shortened(phrase: str, length: int = LONGEST_SHOWN) -> str:
    return phrase if len(phrase) <= length else f"{phrase[:length]}…"


def numbered(variants: Mapping[str, Variant]) -> None:
    for key, variant in variants.items():
        say(f'{key}  "{shortened(variant.phrase, 160)}" ({variant.requests:,}×)', indent=2)


def violation(broken: Violation) -> None:
    lead, style = ("Not added", "red") if broken.blocking else ("Note", "yellow")
    say(f"{lead}: {broken.message} {broken.way_forward}", style, indent=2)


def pick_text(pick: Pick) -> str:
    arrow = "" if pick.is_positive else f" → {pick.target or 'none'}"
    return f'"{pick.phrase}"{arrow}'


def progress(skill: str, picks: int, before: Coverage, after: Coverage) -> None:
    parts = [plural(picks, "pick")]
    for name, old, new in (
        ("here", before.rates(skill).all, after.rates(skill).all),
        ("overall", before.overall.all, after.overall.all),
    ):
        if old.requests:
            parts.append(f"untested {name} {percent(old.fraction)} → {percent(new.fraction)}")
    say(" · ".join(parts), "green", indent=2)


def rates(skill: str, before: Coverage, after: Coverage) -> None:
    if not before.traffic.requests:
        return
    say("untested_trigger_rate on these logs:")
    width = max(len(skill), len("overall"))
    for name, old, new in (
        (skill, before.rates(skill).all, after.rates(skill).all),
        ("overall", before.overall.all, after.overall.all),
    ):
        say(f"{name:<{width}}  {rate_text(old)} → {rate_text(new)}", indent=2)


def missing_text(positives: int, negatives: int) -> str:
    counts = ((positives, "more positive"), (negatives, "more negative"))
    return " and ".join(plural(count, noun) for count, noun in counts if count)


def unused_pools(pools: Mapping[Pool, Sequence[str]]) -> None:
    names = [
        pool if pool == "none" else f"{pool} (such as {targets[0]})"
        for pool, targets in pools.items()
    ]
    if names:
        say(f"No negative yet for: {', '.join(names)}.", "yellow", indent=2)


def diff(edit: Edit, name: str) -> None:
    styles = {"+": "green", "-": "red", "@": "cyan"}
    for text in unified_diff(edit.before, edit.after, name).removesuffix("\n").split("\n"):
        style = "bold" if text.startswith(("+++", "---")) else styles.get(text[:1], "")
        line(text.removesuffix("\r"), style)


def refused(pick: Pick, broken: Violation) -> None:
    say(f"Left out of {pick.skill}: {pick_text(pick)}. {broken.message}", "yellow")


def failures(reasons: Mapping[Pick, str]) -> None:
    if reasons:
        say(f"Today's router would fail {plural(len(reasons), 'pick')}, so CI may too:", "yellow")
    for pick, reason in reasons.items():
        say(f"{pick.skill}: {pick_text(pick)}: {reason}", indent=2)
