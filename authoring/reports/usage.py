"""The gap report's facts about an agent: what each skill costs, and what the model was shown."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from authoring.catalog.sightings import Sighting, description_of, sighting_in
from authoring.catalog.skills import Catalog, Skill
from authoring.reports.model import AgentLogs, RouteGaps
from authoring.wording import plural
from miner.agents import AGENTS
from miner.evidence.traffic import Traffic
from miner.store.activity import Usage
from miner.window import DAY_NS, day_name


class UsageReporter:
    def __init__(self, traffic: Traffic, catalog: Catalog) -> None:
        self._traffic, self._activity, self._catalog = traffic, traffic.activity, catalog
        self._newest = self._activity.newest_listings()

    def with_usage(self, route: RouteGaps) -> RouteGaps:
        if (name := route.skill) is None:
            return route
        skill = None if name in self._activity.always_on else self._catalog.skills.get(name)
        return replace(
            route,
            usage=self._activity.usage.get(name, Usage()),
            shown=self._activity.shown(name, description_of(self._catalog, name)),
            shown_now=self._shown_now(skill) if skill else None,
            listing_characters=self._characters(skill) if skill else None,
        )

    def is_unused(self, route: RouteGaps) -> bool:
        is_counted = (
            route.skill in self._catalog.skills and route.skill not in self._activity.always_on
        )
        return is_counted and not route.usage.total

    def _shown_now(self, skill: Skill) -> Sighting | None:
        sightings = [sighting_in(listing, skill.id, self._catalog) for listing in self._newest]
        # A skill that one agent lists need not be installed for the others.
        listed = [one for one in sightings if one.shown != "absent"]
        if not listed and not (skill.is_invocable and skill.takes_tests):
            return None
        return next((one for one in listed or sightings if one.shown != "whole"), None)

    def _characters(self, skill: Skill) -> int | None:
        """As in a newest listing or, if no listing is known, as it would be listed."""
        if self._newest:
            entries = (listing.entries.get(skill.id) for listing in self._newest)
            return next((entry.characters for entry in entries if entry), 0)
        if not self._activity.is_of_agent:
            return None
        formats = (source.format for source in self._traffic.sources)
        agent = next((name for name in formats if name in AGENTS), "claude")
        return skill.listing_cost(agent) if skill.is_invocable else 0

    def agent_logs(self, routes: Sequence[RouteGaps]) -> AgentLogs | None:
        """`routes` are those of the report, which the advice is about."""
        activity, first, last = self._activity, self._activity.first_time, self._activity.last_time
        if not activity.is_of_agent:
            return None
        return AgentLogs(
            requests=self._traffic.requests,
            first_day=day_name(first) if first else None,
            last_day=day_name(last) if last else None,
            days=last // DAY_NS - first // DAY_NS + 1 if first and last else None,
            conversations=sum(listing.conversations for listing in activity.listings.values()),
            advice=tuple(self._advice([r.shown_now for r in routes if r.shown_now])),
        )

    def _advice(self, sightings: Sequence[Sighting]) -> Iterator[str]:
        too_long: set[str] = set()
        for listing in self._newest:
            agent, crowded = AGENTS[listing.agent], False
            for one in (sighting_in(listing, s.skill, self._catalog) for s in sightings):
                limit = agent.longest_description
                if (
                    one.text
                    and limit
                    and len(listing.entries[one.skill].description) > 0.99 * limit
                ):
                    too_long.add(f"{agent.title} shows at most {limit:,} characters of one skill")
                else:
                    crowded |= one.shown in ("cut", "name_only")
            if crowded:
                steps = filter(None, (agent.budget_advice, self._turning_off()))
                yield f"For more room in {agent.title}, {', or '.join(steps)}."
        yield from (f"{fact}, so shorten a longer description." for fact in sorted(too_long))
        if any(one.shown == "absent" for one in sightings):
            yield (
                "A skill that is not listed is not where the agent looks, is switched off, is "
                "newer than the logs, or found no room."
            )

    def _turning_off(self) -> str:
        skills = self._catalog.skills.items()
        counted = (skill for name, skill in skills if name not in self._activity.always_on)
        unused = (skill for skill in counted if skill.id not in self._activity.usage)
        if not (listed := sum(bool(self._characters(skill)) for skill in unused)):
            return "shorten the descriptions"
        return f"turn off the {plural(listed, 'unused skill')}"
