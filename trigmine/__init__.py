"""trigmine's Python API. Nothing here prints, prompts or exits."""

from authoring.improve.impact import Impact
from authoring.improve.improvement import Improvement
from authoring.improve.results import TrialResult
from authoring.lint.findings import Finding, LintReport, Repairs
from authoring.project import Project
from authoring.reports.model import GapReport
from authoring.reports.sources import LogReport
from authoring.review.adding import AddOutcome
from authoring.review.candidates import Suggestions
from authoring.review.conflicts import Conflicts, Settled
from authoring.review.engine import WriteOutcome
from authoring.review.imports import ImportPlan, MarksImport, SetImport
from authoring.review.sample import Sample
from authoring.review.skill_review import SkillReview
from authoring.review.topics import Topics
from authoring.review.triage import Triage
from authoring.routers.answers import RouterError
from authoring.routers.options import Cost
from authoring.state.ledger import LedgerRow, TrustReport
from authoring.state.samples import Estimate
from authoring.state.scrub import Scrubbed
from authoring.temper.results import Round, TemperAudit, TemperedSkill, TemperRun, TreeReport
from authoring.temper.signoff import SignOff, SignOffs
from authoring.testing.check_report import CheckReport
from authoring.testing.comparison import ComparisonReport
from authoring.testing.export import Export
from authoring.testing.report import TriggerReport
from authoring.testing.sample_comparison import RouterComparison
from authoring.testing.scenario_results import RunsInterrupted, ScenarioReport
from miner.errors import LogError, ModelError, NoLogsError, TrigmineError

__all__ = [
    "AddOutcome",
    "CheckReport",
    "ComparisonReport",
    "Conflicts",
    "Cost",
    "Estimate",
    "Export",
    "Finding",
    "GapReport",
    "Impact",
    "ImportPlan",
    "Improvement",
    "LedgerRow",
    "LintReport",
    "LogError",
    "LogReport",
    "MarksImport",
    "ModelError",
    "NoLogsError",
    "Project",
    "Repairs",
    "Round",
    "RouterComparison",
    "RouterError",
    "RunsInterrupted",
    "Sample",
    "ScenarioReport",
    "Scrubbed",
    "SetImport",
    "Settled",
    "SignOff",
    "SignOffs",
    "SkillReview",
    "Suggestions",
    "TemperAudit",
    "TemperRun",
    "TemperedSkill",
    "Topics",
    "TreeReport",
    "Triage",
    "TrialResult",
    "TriggerReport",
    "TrigmineError",
    "TrustReport",
    "WriteOutcome",
]
