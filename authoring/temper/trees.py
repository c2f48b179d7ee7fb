"""A tree and its cases, as tree.json and validation.jsonl hold them. Unknown keys are kept."""

import ast
import json
import keyword
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PrivateAttr,
    WithJsonSchema,
    field_validator,
    model_validator,
)

from authoring.files import FileError, load_json, read_text, split_lines
from authoring.json_output import Json
from authoring.temper.conditions import CRASHES, FUNCTIONS, evaluate, parse
from authoring.temper.options import Match
from authoring.validation import validated
from miner.errors import TrigmineError

MAX_NODES = 500
MAX_FEATURES = 200
_TREE_SHAPE = "A tree is an object with fn_name, features, default_outcome and nodes."
_CASE_SHAPE = 'A case is one line, as in {"input": {"hour": 9}, "expected": "free"}.'
_SCHEMA_SHAPE = 'A schema looks like {"properties": {"hour": {"type": "integer"}}}.'
_parsed = lru_cache(maxsize=4 * MAX_NODES)(parse)


def _python_name(name: str) -> str:
    is_normal = name == unicodedata.normalize("NFKC", name)
    if not (name.isidentifier() and is_normal) or keyword.iskeyword(name) or name[:2] == "__":
        raise ValueError(f"{name!r} is not a plain Python name (letters, digits and _)")
    return name


def _function_name(name: str) -> str:
    if name in FUNCTIONS or len(name) > 100:
        raise ValueError(f"{name!r} is too long, or is the name of a built-in function")
    return _python_name(name)


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value or []


# With this pattern, a server that enforces the reply schema cannot return a name with spaces.
_NAME_SCHEMA = WithJsonSchema({"type": "string", "pattern": "^[a-z][a-z0-9_]{1,39}$"})
Name = Annotated[str, AfterValidator(_python_name), _NAME_SCHEMA]
FunctionName = Annotated[str, AfterValidator(_function_name), _NAME_SCHEMA]
Texts = Annotated[list[str], BeforeValidator(_as_list)]
FeatureType = Literal["string", "number", "integer", "boolean", "array"]


class Stored(BaseModel):
    """Written back with the keys that it was read with, in their order."""

    model_config = ConfigDict(extra="allow")
    _order: tuple[str, ...] = PrivateAttr(())

    @model_validator(mode="wrap")
    @classmethod
    def _note_order(cls, data: Any, build: Any) -> Any:
        built = build(data)
        if isinstance(data, dict):
            built._order = tuple(data)
        return built

    def updated(self, **changes: object) -> Self:
        return self.model_copy(update=changes)

    def to_dict(self) -> Json:
        fields = self.model_dump(exclude_unset=True)
        return {key: fields[key] for key in self._order if key in fields} | fields


class Feature(BaseModel):
    name: Name
    type: FeatureType
    meaning: str = ""
    values: list[str] = []  # every possible value, if there are only a few


class _Property(BaseModel):
    type: Texts = []
    description: str = ""
    enum: list[Any] = []


class _Schema(BaseModel):
    properties: dict[str, _Property]


class Node(Stored):
    condition: str
    outcome: str
    rounds_survived: int | None = None
    sources: Texts = []
    critic_note: str | None = None
    gray_zone: str | None = None


class TreeCase(Stored):
    input: dict[str, Any]
    expected: str | None = None
    rationale: str | None = None
    status: Literal["proposed", "resolved", "ratified"] = "proposed"
    source: str | list[str] | None = None

    @field_validator("input")
    @classmethod
    def _is_finite(cls, values: Json) -> Json:
        json.dumps(values, allow_nan=False)
        return values

    @model_validator(mode="after")
    def _has_label(self) -> Self:
        if self.status == "ratified" and not self.expected:
            raise ValueError("a ratified case needs `expected`")
        return self

    @property
    def sources(self) -> list[str]:
        return self.source.split(";") if isinstance(self.source, str) else self.source or []

    @property
    def key(self) -> str:
        """Identifies the input. As in a tree, a missing feature equals None and 9.0 equals 9."""
        given = {name: value for name, value in self.input.items() if value is not None}
        whole = {name: int(v) for name, v in given.items() if type(v) is float and v.is_integer()}
        return json.dumps(given | whole, sort_keys=True)


class Growth(BaseModel):
    """A feature or an outcome that a critic added."""

    kind: Literal["feature", "outcome"]
    name: str
    why: str
    round: int
    status: Literal["on trial", "kept", "reverted"]


class RunState(BaseModel):
    """Of a run that has not ended. Kept in the tree's file, so that one write saves both."""

    run_id: str
    before: Json | None  # the tree that the run started from
    round: int = 0
    quiet_rounds: int = 0
    best_score: float = -1
    objections: list[str] = []  # why the last revision was not adopted


class Tree(Stored):
    fn_name: FunctionName = "decide"
    features: list[Name] = Field(default=[], max_length=MAX_FEATURES)
    default_outcome: str
    nodes: list[Node] = Field(max_length=MAX_NODES)
    model: str | None = None
    profile: str | None = None
    generated_at: str | None = None
    include_provenance: bool = True
    proposed_examples: Annotated[list[TreeCase], BeforeValidator(_as_list)] = []
    consumes: Texts = []
    generative_steps: Texts = []
    # The rest are trigmine's own.
    outcome_match: Match = "exact"
    feature_schema: list[Feature] = []
    outcome_set: Texts = []
    hard_constraints: Texts = []
    growth: list[Growth] = []
    arbitrage_log: list[Json] = []
    unfinished_run: RunState | None = None

    @property
    def outcomes(self) -> list[str]:
        return list(dict.fromkeys([*self.outcome_set, *self.used_outcomes]))

    @property
    def used_outcomes(self) -> list[str]:
        return list(dict.fromkeys([*(node.outcome for node in self.nodes), self.default_outcome]))

    @property
    def gray_zones(self) -> list[str]:
        return [node.gray_zone for node in self.nodes if node.gray_zone]

    def condition_of(self, node: Node) -> ast.expr:
        return _parsed(node.condition, tuple(self.features))

    def conditions(self) -> list[ast.expr]:
        """Each node's parsed condition. Raises ConditionError if one is not allowed."""
        return [self.condition_of(node) for node in self.nodes]

    def decide(self, values: Mapping[str, Any]) -> str | Exception:
        """The outcome of the first node that holds, or what a condition raised."""
        known = defaultdict(lambda: None, values)
        for node, condition in zip(self.nodes, self.conditions(), strict=True):
            try:
                if evaluate(condition, known):
                    return node.outcome
            except CRASHES as error:
                return error
        return self.default_outcome

    def predict(self, values: Mapping[str, Any]) -> str | None:
        """The outcome, or None if a condition raises."""
        return outcome if isinstance(outcome := self.decide(values), str) else None

    def agrees(self, case: TreeCase) -> bool | None:
        """Whether the tree gives the expected outcome. None for a case without a label."""
        if not case.expected:
            return None
        predicted = self.predict(case.input)
        if self.outcome_match == "label" and predicted is not None:
            return label_of(predicted) == label_of(case.expected)
        return predicted == case.expected

    def scored(self, case: TreeCase) -> TreeCase:
        return case.updated(tree_prediction=self.predict(case.input), agrees=self.agrees(case))

    def matching(self, match: Match | None) -> Self:
        """The tree with `outcome_match` set to `match`. None keeps the value from its file."""
        if match not in (None, *get_args(Match)):
            raise TrigmineError(f"match is {match!r}. Use exact or label.")
        return self.updated(outcome_match=match) if match else self


LABEL = r"\w[\w-]*|$"


def label_of(outcome: str) -> str:
    """The first word: `no` of `No — it is toxic`."""
    return str(re.findall(LABEL, outcome)[0]).lower() or outcome


def read_tree(path: Path) -> Tree:
    return validated(Tree, load_json(path, FileError, _TREE_SHAPE), path, _TREE_SHAPE)


def read_cases(path: Path) -> list[TreeCase]:
    """Reads cases from JSON lines, or from one JSON list."""
    text = read_text(path)
    if text.lstrip().startswith("["):
        rows = load_json(path, FileError, _CASE_SHAPE)
        assert isinstance(rows, list)
        numbered = enumerate(rows, 1)
        return [
            validated(TreeCase, row, path, _CASE_SHAPE, item=f"case {n}: ") for n, row in numbered
        ]
    cases = []
    for number, line in enumerate(split_lines(text), 1):
        if line.strip():
            try:
                row = json.loads(line)
            except (ValueError, RecursionError) as error:
                raise FileError(f"not valid JSON. {_CASE_SHAPE}", path, number) from error
            cases.append(validated(TreeCase, row, path, _CASE_SHAPE, number))
    return cases


def read_examples(path: Path) -> list[TreeCase]:
    """Reads cases from a file that the user named.

    A labelled case with no status counts as ratified: a run always writes a status, so a person
    must have written that case.
    """
    return [
        one
        if "status" in one.model_fields_set or not one.expected
        else one.updated(status="ratified")
        for one in read_cases(path)
    ]


def read_schema(path: Path) -> list[Feature]:
    """The features of a JSON Schema, such as an export's."""
    fields = validated(_Schema, load_json(path, FileError, _SCHEMA_SHAPE), path, _SCHEMA_SHAPE)
    rows = (
        {
            "name": name,
            "type": next((kind for kind in one.type if kind != "null"), "string"),
            "meaning": one.description,
            "values": [value for value in one.enum if isinstance(value, str)],
        }
        for name, one in fields.properties.items()
    )
    return [validated(Feature, row, path, _SCHEMA_SHAPE) for row in rows]


def merged(cases: Iterable[TreeCase], found: Iterable[TreeCase]) -> list[TreeCase]:
    """`cases`, plus the cases in `found` that have a new input.

    A duplicate only adds its source to the first case with that input. The exception is a
    ratified duplicate of a case that is not ratified, which replaces its label and status.
    """
    result = list(cases)
    places = {case.key: index for index, case in reversed(list(enumerate(result)))}
    for case in found:
        index = places.setdefault(case.key, len(result))
        if index == len(result):
            result.append(case)
        elif case.status == "ratified" != result[index].status:
            result[index] = result[index].updated(expected=case.expected, status=case.status)
        elif new := [one for one in case.sources if one not in result[index].sources]:
            result[index] = result[index].updated(source=";".join([*result[index].sources, *new]))
    return result


def json_of(value: object, indent: int | None = None) -> str:
    """JSON with non-ASCII text unescaped, except lone surrogates, which UTF-8 cannot encode."""
    text = json.dumps(value, indent=indent, ensure_ascii=False)
    return text.encode(errors="backslashreplace").decode()


def tree_text(tree: Tree) -> str:
    fields = tree.to_dict() | {"nodes": [node.to_dict() for node in tree.nodes]}
    if not tree.unfinished_run:
        fields.pop("unfinished_run", None)
    return json_of(fields, indent=2) + "\n"


def cases_text(cases: Iterable[TreeCase]) -> str:
    return "".join(f"{json_of(case.to_dict())}\n" for case in cases)
