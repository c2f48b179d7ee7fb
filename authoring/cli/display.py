"""What a review prints. `say` and `line` escape the control characters in users' text."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from authoring.cli.keys import KEYS, named
from authoring.cli.terminal import line, out, say
from authoring.files import unified_diff
from authoring.fixtures.attribution import Pick
from authoring.fixtures.rules import Violation
from authoring.review.candidates import ReviewContext, Suggestions
from authoring.review.cards import Card
from authoring.wording import percent, plural, rate_text, shortened, visible
from miner.records import Cluster, Pool, Queue, Variant
from miner.text.gist import sentences_of

if TYPE_CHECKING:
    from authoring.review.triage import Triage
    from authoring.workspace import Workspace
    from miner.evidence.coverage import Coverage

VARIANTS_SHOWN = 3
NO_GUESSES = "The ranking suspects no request. To measure the error rate, run trigmine accuracy."
NO_MATCHES = "No undecided request holds all of those words."
EXCERPT_LENGTH = 300  # four lines, so that a card and its keys fit on one screen

QUEUE_TITLES: dict[Queue, str] = {
    "missed": "went elsewhere, but may belong here",
    "suspect": "came here, but may not belong",
    "positive": "came here, and no test covers it",
    "negative": "a near miss that went elsewhere",
}


def help_text(keys: str, digits: str = "") -> None:
    """Explain these keys, and what the digits choose."""
    if digits:
        say(f"{'1-9':<16} {digits}", indent=2)
    for key, name, meaning in KEYS:
        if key in keys:
            say(f"{key}  {name:<13} {meaning}", indent=2)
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


def queue_sizes(left: Sequence[int], workspace: Workspace) -> None:
    if any(left):
        say(f"To review: {plural(sum(left), 'card')}, ranked by {workspace.ranking}.")


def card(card: Card, left: int, later: int) -> None:
    say()
    if card.is_found:
        say(f"── search · {left} left · j leaves it", "cyan")
    elif card.candidate and card.is_queued:
        queue = card.candidate.queue
        jump = " · j jumps on" if later else ""
        say(f"── {queue}: {QUEUE_TITLES[queue]} · {left} left{jump}", "cyan")
    elif card.imported:
        say(f"── import: item {card.imported.item} of {card.imported.file} · {left} left", "cyan")
    else:
        say(f"── quoted in the description · {left} left", "cyan")
    say(excerpt(card.phrase), "bold", indent=2)
    if card.phrase != card.original:
        say(f'edited from "{shortened(card.original)}"', "dim", indent=2)
    evidence(card)
    if card.other_variants:
        more = len(card.other_variants) - VARIANTS_SHOWN
        lead = f"{more} more · " if more > 0 else ""
        split = " · x split one off" if card.can_split else ""
        say(f"{lead}v use a variant{split}", "dim", indent=4)


def triage_card(card: Card, place: str, misses: tuple[int, int] = (0, 0)) -> None:
    """`place` starts the heading. `misses` is a `Triage.recent_misses`."""
    assert card.candidate is not None
    cluster = card.candidate.cluster
    went = f"went to {card.route or 'no skill'}{', with hesitation' if cluster.hesitated else ''}"
    say()
    if misses[1]:
        say(_misses_text(*misses), "dim")
    say(f"── {place} · {went} · {plural(cluster.requests, 'request')}", "cyan")
    say(excerpt(card.phrase), "bold", indent=2)
    for variant in card.other_variants[:1]:
        say(f'also {variant.requests:,}× "{shortened(variant.phrase, 60)}"', "dim", indent=4)
    say(f"why: {card.candidate.why}", "dim", indent=2)
    _cause(card, 2)


def _misses_text(misses: int, answers: int) -> str:
    if answers == 1:
        return f"Your last was {'a' if misses else 'not a'} miss."
    return f"{misses} of your last {answers} {'was a miss' if misses == 1 else 'were misses'}."


def triage_title(triage: Triage) -> str:
    if triage.is_search:
        return "Requests that match your search"
    return f"Requests that may be misrouted, ranked by {triage.ranking}"


def more_of(card: Card, context: ReviewContext) -> None:
    """Show all of the request, and the turn before it."""
    say(f'"{card.original}"', indent=2)
    if before := context.previous_turn(card):
        say(f'Before it: "{shortened(before)}"', indent=2)


def has_more(card: Card, context: ReviewContext) -> bool:
    return len(card.phrase) > EXCERPT_LENGTH or bool(context.previous_turn(card))


def _cause(card: Card, indent: int) -> None:
    if card.sighting:
        style = "dim" if card.sighting.shown == "whole" else "yellow"
        say(f"cause: {card.sighting.cause}", style, indent=indent)


def excerpt(phrase: str, length: int = EXCERPT_LENGTH) -> str:
    """The phrase in quotes. A long prompt is cut down to the sentences that the user wrote.

    Those may come after pages of pasted output.
    """
    if len(phrase) <= length:
        return f'"{phrase}"'
    own = " … ".join(sentences_of(phrase)) or phrase
    if len(own) > length:
        own = f"{own[: length // 2]} … {own[-length // 2 :]}"
    return f'"{own}" (from {len(phrase):,} characters)'


def held_out(context: ReviewContext) -> None:
    if count := len(context.sampled):
        say(
            f"Left out: {plural(count, 'request')} of the accuracy sample, which must not become "
            "tests.",
            "dim",
        )


def triage_listing(triage: Triage) -> None:
    cards = triage.cards()
    say(f"{triage_title(triage)}:")
    held_out(triage.context)
    if not cards:
        say(NO_MATCHES if triage.is_search else NO_GUESSES)
    for number, listed in enumerate(cards, 1):
        triage_card(listed, str(number))
        if listed.guesses:
            say(f"may belong to: {', '.join(listed.guesses)}", indent=2)
    if cards:
        say()
        say("Nothing was changed. Run this in a terminal to decide.", "dim")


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
    _cause(card, indent)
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


def guesses(skills: Mapping[str, str], descriptions: Mapping[str, str]) -> None:
    """Print a line for each key: its skill, and as much of the description as fits."""
    from rich.text import Text

    console = out()
    for key, skill in skills.items():
        about = visible(" ".join(descriptions.get(skill, "").split()))
        row = Text.assemble((f"  {key} {visible(skill)}", "bold"), (f"  {about}", "dim"))
        row.rstrip()
        row.truncate(console.width - 1, overflow="ellipsis")
        console.print(row, soft_wrap=True)


def legend(keys: str) -> None:
    """Print the keys and their names, never wrapping between a key and its name."""
    rows = [""]
    for entry in (f"{key} {name}" for key, name in named(keys).items()):
        if len(rows[-1]) + len(entry) >= out().width:
            rows.append("")
        rows[-1] += f"{entry}  "
    for row in rows:
        line(row.rstrip(), "dim")


def numbered(variants: Mapping[str, Variant]) -> None:
    for key, variant in variants.items():
        say(f'{key}  "{shortened(variant.phrase, 160)}" ({variant.requests:,}×)', indent=2)


def violation(broken: Violation) -> None:
    lead, style = ("Not added", "red") if broken.blocking else ("Note", "yellow")
    say(f"{lead}: {broken.message} {broken.advice}", style, indent=2)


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


def unused_pools(pools: Mapping[Pool, Sequence[str]], *, has_personas: bool) -> None:
    words = {} if has_personas else {"other persona": "another skill"}
    names = [
        pool if pool == "none" else f"{words.get(pool, pool)} (such as {targets[0]})"
        for pool, targets in pools.items()
    ]
    if names:
        say(f"No negative yet for: {', '.join(names)}.", "yellow", indent=2)


def diff(before: str, after: str, name: str) -> None:
    styles = {"+": "green", "-": "red", "@": "cyan"}
    for text in unified_diff(before, after, name).removesuffix("\n").split("\n"):
        style = "bold" if text.startswith(("+++", "---")) else styles.get(text[:1], "")
        line(text.removesuffix("\r"), style)


def refused(picks: Iterable[tuple[Pick, Violation]]) -> None:
    for pick, broken in picks:
        say(f"Left out of {pick.skill}: {pick_text(pick)}. {broken.message}", "yellow")


def no_tests(refused: Mapping[Pick, Violation]) -> None:
    """Say why an answer made fewer tests than it might have, each reason once."""
    reasons = (
        f"No {pick.label} of {pick.skill}: {rule.message}"
        for pick, rule in refused.items()
        if rule.code != "too_long"  # the person was asked, and chose a label only
    )
    for reason in dict.fromkeys(reasons):
        say(reason, "yellow", indent=2)


def failures(reasons: Mapping[Pick, str]) -> None:
    if reasons:
        say(f"Today's router would fail {plural(len(reasons), 'pick')}, so CI may too:", "yellow")
    for pick, reason in reasons.items():
        say(f"{pick.skill}: {pick_text(pick)}: {reason}", indent=2)


def suggestions(found: Suggestions) -> None:
    for each in found.skills:
        say(f"{each.skill}: untested {rate_text(each.untested)}", "bold")
        if not any(each.candidates.values()):
            say("No candidates.", indent=2)
        for queue, title in QUEUE_TITLES.items():
            if each.candidates[queue]:
                say()
                say(f"── {queue}: {title}", "cyan")
            for listed in each.candidates[queue]:
                say(f'"{shortened(listed.phrase)}"', "bold", indent=2)
                evidence(listed, indent=4)
        say()
    say(f"Ranked by {found.ranking}.", "dim")
    say("Nothing was changed. Decide in a terminal, or with `trigmine add`.", "dim")
