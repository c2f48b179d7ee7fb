"""The review of one skill at the terminal."""

from collections.abc import Sequence

from authoring.cli import display, long_prompts, offers, prompts
from authoring.cli.options import command_line
from authoring.cli.review_screen import Confirmation, ReviewScreen
from authoring.cli.terminal import line, say
from authoring.fixtures.attribution import Pick
from authoring.review.adding import is_complete
from authoring.review.cards import Card
from authoring.review.engine import PendingWrite
from authoring.review.fixture_settings import (
    FIRST_VERSION,
    confidence_problem,
    default_confidence,
    default_version,
    has_confidences,
    version_problem,
)
from authoring.review.picks import broken_rule, counterpart, is_among, violations
from authoring.review.skill_review import SkillReview
from authoring.wording import plural
from miner.records import Variant

VARIANTS_A_PAGE = 9  # one digit each


class SkillScreen(ReviewScreen):
    def __init__(self, review: SkillReview, resume: str = "") -> None:
        """`resume` is the command that continues the review, if not `suggest` or `init`."""
        super().__init__(review)
        self._review, self._resume = review, resume
        self._skill = review.skill.id
        self._is_new = review.skill.fixture is None
        self._is_incomplete = not is_complete(self._workspace, review.skill)
        self._card_maker = review.context.card_maker
        self._coverage_before = review.context.coverage
        self._source: str | None = None  # the source of the phrases that the user types
        self._must_show_card = True

    def _open(self) -> None:
        if self._is_new:
            self._ask_settings()
        has_cards = self._review.card is not None
        display.opening(self._skill, self._review.context.coverage, has_cards=has_cards)
        display.refused(self._review.restore())
        if picks := self._review.picks:
            say(
                f"Restored {plural(len(picks), 'unwritten pick')} (q to write, u to undo):", "green"
            )
            for pick in picks:
                say(f"{pick.label} of {pick.skill}: {display.pick_text(pick)}", indent=2)
        display.queue_sizes(self._review.left, self._workspace)
        display.held_out(self._review.context)
        if not has_cards and self._review.is_search:
            say(display.NO_MATCHES)
        elif not has_cards and self._review.context.cases.excluded_digests(self._skill):
            say("--revisit offers the clusters that were decided earlier.", "dim")
        self._show_needs()
        self._hint_next_step()

    @property
    def _is_for_agent(self) -> bool:
        return self._workspace.is_for_agent or self._review.context.traffic.activity.is_of_agent

    @property
    def _has_personas(self) -> bool:
        context = self._review.context
        is_declared = any(profile.personas for profile in context.profiles)
        return not self._is_for_agent and (is_declared or bool(context.traffic.personas))

    def _ask_settings(self) -> None:
        """Ask for min_confidence and classifier_version, each only if the router has one.

        A fixture needs both, so a setting that is not asked for gets its default.
        """
        skill = self._review.skill
        confidence = f"{default_confidence(skill):g}"
        version = default_version(self._workspace, skill)
        say()
        say(f"{skill.id} has no fixture yet.")
        if not self._is_for_agent and has_confidences(self._workspace, skill):
            say("The lowest confidence at which a positive passes:", "dim")
            confidence = prompts.ask_value(
                "min_confidence", confidence, lambda text: confidence_problem(skill, text)
            )
        if not self._is_for_agent and version != FIRST_VERSION:
            say("The version of the router that the phrases are written against:", "dim")
            version = prompts.ask_value("classifier_version", version, version_problem)
        self._review.start_fixture(float(confidence), version)

    def _ask(self) -> str:
        card = self._review.card
        if self._must_show_card:
            self._show(card)
        key = prompts.ask_review_key("Your answer" if card else "What next?", self._keys(card))
        self._must_show_card = key in "qu" or self._act(key, card)
        return key

    def _undo(self) -> bool:
        picks = self._review.picks
        self._must_show_card = super()._undo()
        if self._review.picks != picks:
            self._show_progress()
        return self._must_show_card

    def _skills_to_complete(self) -> list[str]:
        return [self._skill]

    def _show_picks(self) -> Confirmation | None:
        say()
        if not self._review.picks:
            return None
        added = self._show_diffs()
        self._warn_of_layouts()
        before = self._coverage_before
        display.rates(self._skill, before, before.with_added(added))
        reasons = {pick: self._review.router_failure(pick) for pick in added}
        display.failures({pick: reason for pick, reason in reasons.items() if reason})
        self._show_needs()
        return Confirmation(self._review.picks)

    def _close(self, key: str, written: Sequence[PendingWrite]) -> None:
        if key == "w":
            display.rates(self._skill, self._coverage_before, self._review.context.coverage)
            if any(self._review.missing(self._skill)):
                line(f"To complete the fixture: {self._command('init')}")
        elif key == "k":
            self._say_kept(len(self._review.picks))
        elif not key:
            say("No picks, so no fixture was changed.")

    def _say_interrupted(self) -> None:
        if unwritten := self._review.context.cases.unwritten(self._skill):
            self._say_kept(len(unwritten))

    def _say_kept(self, picks: int) -> None:
        step = "suggest" if self._review.skill.fixture_path.exists() else "init"
        resume = self._resume or self._command(step)
        line(f"{plural(picks, 'pick')} kept for later. To go on: {resume}")

    def _command(self, step: str) -> str:
        skill, catalog = self._review.skill, self._workspace.skills_folder
        is_listed = catalog and skill.folder.resolve().is_relative_to(catalog.resolve())
        name = skill.id if is_listed else self._workspace.show_path(skill.folder)
        return command_line(step, name)

    def _show_needs(self) -> None:
        if any(missing := self._review.missing(self._skill)):
            say(f"The fixture needs {display.missing_text(*missing)}.", "yellow", indent=2)
        if self._is_new:
            display.unused_pools(self._review.unused_pools(), has_personas=self._has_personas)

    def _show(self, card: Card | None) -> None:
        if card is None:
            say()
            if self._review.context.traffic.requests:
                say("No candidates left.", "cyan")
            display.legend(self._keys(card).removesuffix("?"))
            return
        self._review.note_offered(card)
        here = self._review.left[self._review.stage]
        left = max(1, here) if card.is_queued else self._review.imported_or_quoted_left
        display.card(card, self._review.matches_left or left, later=sum(self._review.left) - here)
        unlisted = "vxeoj" if display.has_more(card, self._review.context) else "vxeojm"
        display.legend("".join(key for key in self._keys(card) if key not in unlisted))

    def _keys(self, card: Card | None) -> str:
        search = "/" * bool(self._review.context.traffic.requests)
        if card is None:
            return f"o{search}uq?"
        return f"pnars{'v' * bool(card.other_variants)}{'x' * card.can_split}emo{search}ujq?"

    def _act(self, key: str, card: Card | None) -> bool:
        """Carry out the action for `key`. Returns whether the card has to be shown again."""
        if key == "?":
            display.help_text(self._keys(card))
            return False
        if key == "/":
            return self._search()
        if key == "o":
            self._own_phrase()
            return True
        assert card is not None
        match key:
            case "p" | "n":
                return self._pick(card, is_positive=key == "p")
            case "a" | "r":
                self._review.decide(card, "ambiguous" if key == "a" else "rejected")
            case "s":
                self._review.skip(card)
            case "v" | "x":
                return self._variant(card, is_split=key == "x")
            case "m":
                display.more_of(card, self._review.context)
                return False
            case "e":
                return self._edit(card)
            case "j" if self._review.matches_left:
                self._review.leave_search()
            case "j" if not self._review.next_stage():
                say("No other queue has candidates.", indent=2)
                return False
        return True

    def _pick(self, card: Card, *, is_positive: bool) -> bool:
        target = None
        if not is_positive:
            answer = self._ask_target(card)
            if answer is None:
                return False
            target = None if answer == "none" else answer
        belongs = self._skill if is_positive else target
        worded, whole = card, False
        if long_prompts.is_long(card):
            if (wording := long_prompts.ask_wording(card, self._workspace.mask)) is None:
                return False
            whole = wording.whole
            worded = self._card_maker.edited(card, wording.phrase) if wording.phrase else card
        if long_prompts.is_long(worded) and not whole:
            self._review.label_only(card, belongs)
        elif not self._take(card, worded.pick(self._skill, is_positive, target)):
            return False
        if is_positive or card.route == self._skill:
            offers.offer_alike(self._review, card, belongs)
        self._show_progress()
        return True

    def _take(self, card: Card, pick: Pick) -> bool:
        """Record the pick, if the rules allow it. One that is long was chosen to be kept whole."""
        if not self._passes_rules(pick, card):
            return False
        self._review.decide(card, pick.label, pick)
        if reason := self._review.router_failure(pick):
            say(f"Today's router would fail this test: {reason}.", "yellow", indent=2)
        self._offer_counterpart(card, pick)
        return True

    def _ask_target(self, card: Card) -> str | None:
        targets, skills = self._review.targets, self._workspace.catalog.skills
        logged = (card.route or "none") if card.routing and card.route != self._skill else None
        likely = [name for name in dict.fromkeys((card.route, *card.guesses)) if name in targets]
        numbered = {str(n): name for n, name in enumerate(filter(None, likely), 1)} | {"0": "none"}
        display.guesses(numbered, {name: skill.description for name, skill in skills.items()})
        return prompts.ask_target(self._skill, targets, logged, numbered)

    def _passes_rules(self, pick: Pick, card: Card) -> bool:
        found = violations(pick, self._review.known, whole=True)
        blocking = [violation for violation in found if violation.blocking]
        for violation in blocking or found:
            display.violation(violation)
        if blocking and card is self._review.card:
            display.legend(f"e{'v' * bool(card.other_variants)}rs")
        return not blocking

    def _offer_counterpart(self, card: Card, pick: Pick) -> None:
        other = counterpart(pick)
        if other is None or is_among(other, self._review.known):
            return
        skill = self._workspace.catalog.skills.get(other.skill)
        if skill is None or not skill.takes_tests or (other.is_positive and not skill.is_invocable):
            return
        if broken_rule(other, self._review.known, whole=True):
            return
        role = "a positive" if other.is_positive else f"a negative (→ {other.target})"
        question = f"Also add it to {other.skill} as {role}?"
        if prompts.ask_yes(question):
            self._review.add_counterpart(card, other)

    def _variant(self, card: Card, *, is_split: bool) -> bool:
        question = "Split off which?" if is_split else "Use which?"
        variant = _choose_variant(question, card.variants if is_split else card.other_variants)
        if variant is None:
            return False
        if is_split:
            self._review.replace_card(self._card_maker.split(card, variant), "the split")
        else:
            cards = [self._card_maker.with_variant(card, variant)]
            self._review.replace_card(cards, "the change of variant")
        return True

    def _edit(self, card: Card) -> bool:
        phrase = prompts.ask_masked("Edit", card.phrase, self._workspace.mask)
        if phrase in ("", card.phrase):
            return False
        self._review.replace_card([self._card_maker.edited(card, phrase)], "the edit")
        return True

    def _own_phrase(self) -> None:
        phrase = ""
        while phrase := prompts.ask_masked("Your phrase", phrase, self._workspace.mask):
            label = prompts.ask_review_key("Positive, negative, or back?", "pnb")
            if label == "b":
                return
            if self._pick(self._typed_card(phrase), is_positive=label == "p"):
                return

    def _typed_card(self, phrase: str) -> Card:
        if card := self._card_maker.logged(phrase):
            say("The logs hold this phrase, so they are its source.", "dim", indent=2)
            return card
        if self._source is None:
            sources = {"1": "intuition", "2": "guide"}
            question = "Are your phrases from 1 intuition, or 2 Anthropic's guide to skills?"
            self._source = sources[prompts.ask_review_key(question, "", sources)]
        return self._card_maker.typed(phrase, self._source)

    def _show_progress(self) -> None:
        review = self._review
        before, after = review.context.coverage, review.coverage_with_picks()
        display.progress(self._skill, len(review.picks), before, after)
        self._show_needs()
        self._hint_next_step()

    def _hint_next_step(self) -> None:
        review = self._review
        positives, negatives = review.missing(self._skill)
        if positives or not self._is_incomplete:
            return
        candidate = review.card.candidate if review.card else None
        if not negatives:
            say("That completes the fixture: q finishes.", "dim", indent=2)
        elif len(review.near_misses(self._skill, negatives)) == negatives:
            say("q offers negatives to tick, and then finishes.", "dim", indent=2)
        elif candidate and candidate.queue != "negative" and review.left[-1]:
            say("j jumps towards the near misses.", "dim", indent=2)


def _choose_variant(question: str, variants: Sequence[Variant]) -> Variant | None:
    start = 0
    while True:
        page = {str(n): v for n, v in enumerate(variants[start : start + VARIANTS_A_PAGE], 1)}
        display.numbered(page)
        display.legend(keys := "mb" if len(variants) > VARIANTS_A_PAGE else "b")
        key = prompts.ask_review_key(question, keys, {key: key for key in page})
        if key != "m":
            return page.get(key)
        start = start + VARIANTS_A_PAGE if start + VARIANTS_A_PAGE < len(variants) else 0
