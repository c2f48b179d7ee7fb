"""Test values for each feature, and a search among them for an input that meets predicates."""

import ast
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise, permutations
from typing import Any, Literal

from authoring.json_output import Json
from authoring.temper.conditions import (
    CRASHES,
    TEXT_METHODS,
    Values,
    callee_name,
    evaluate,
    type_sources,
)
from authoring.temper.trees import Tree, TreeCase

_MAX_STEPS = 30_000  # per search
_MAX_COMBINED = 8  # how many of a feature's constants are also tried in pairs
_LONGEST_PROBE = 10_000
_NORMALISING_METHODS = ("strip", "lower", "upper", "casefold")
_ON_COLLECTIONS = ("all", "any", "max", "min", "set", "sorted", "sum")
_TYPE_OF = {bool: "boolean", int: "number", float: "number", str: "string", list: "array"}

ConditionResult = Literal[True, False, "raises"]
InputPredicate = Callable[[Values], bool]


class _UnsetError(Exception):
    """A condition read a feature that the search has not given a value yet."""


class _Partial(dict[str, Any]):
    def __missing__(self, feature: str) -> Any:
        raise _UnsetError(feature)


@dataclass(frozen=True, slots=True)
class Search:
    found: Json | None
    is_complete: bool = True


def result_of(condition: ast.expr, values: Values) -> ConditionResult:
    try:
        return bool(evaluate(condition, values))
    except CRASHES:
        return "raises"


def names_in(condition: ast.AST) -> set[str]:
    return {part.id for part in ast.walk(condition) if isinstance(part, ast.Name)}


class Probes:
    """The values to try for each feature: None, and those at and near each condition's boundary."""

    def __init__(self, trees: Sequence[Tree], cases: Sequence[TreeCase] = ()) -> None:
        features = dict.fromkeys(name for tree in trees for name in tree.features)
        conditions = [condition for tree in trees for condition in tree.conditions()]
        declared = {feature.name: feature for tree in trees for feature in tree.feature_schema}
        hints, constants, lengths = _usage(conditions)
        tests = [(test, names_in(test) & features.keys()) for c in conditions for test in _tests(c)]
        self.types: dict[str, list[str]] = {}
        self.texts: dict[str, list[str]] = {}  # the strings that each feature is compared with
        self.values: dict[str, list[Any]] = {}
        self.cases = [{name: case.input.get(name) for name in features} for case in cases]
        # The probes are exhaustive only for a feature that is tested alone, against constants.
        # For the features in this set, they may miss an input.
        self.inexact = {
            name for test, names in tests if len(names) > 1 or not _is_plain(test) for name in names
        }
        for name in features:
            seen = [case[name] for case in self.cases if type(case[name]) in _TYPE_OF]
            if hints[name] and bool in map(type, constants[name]):  # as in `str(flag).lower()`
                hints[name].add("boolean")
            if not hints[name] and {*map(type, seen)} == {list}:  # `"a" in x` also fits a string
                hints[name].add("array")
            self.types[name] = sorted(
                ({declared[name].type} if name in declared else hints[name])
                or {_TYPE_OF[type(value)] for value in constants[name] or seen}
                or {"array" if lengths[name] else "boolean"}
            )
            known = [*constants[name], *(declared[name].values if name in declared else ())]
            self.texts[name] = _texts(known)
            tried: list[Any] = [None]
            for kind in self.types[name]:
                if kind == "string" and "number" in self.types[name] and not hints[name]:
                    # In a numeric feature, a string such as "unknown" means a missing number.
                    tried += [value for value in known if isinstance(value, str)]
                    continue
                tried += _values_of(kind, known, name in self.inexact)
                if kind in ("string", "array"):
                    long = ["x" * (n + more) for n in lengths[name] for more in (0, 1)]
                    tried += long if kind == "string" else map(list, long)
            own = [(test, names) for test, names in tests if name in names]
            if all(len(names) == 1 for _, names in own):  # keep one value per set of test results
                results = [tuple(result_of(test, {name: v}) for test, _ in own) for v in tried]
                alike = dict(zip(reversed(results), reversed(tried), strict=True))
                tried = [alike[result] for result in dict.fromkeys(results)]
            self.values[name] = tried

    def search(self, predicates: Sequence[InputPredicate], *, in_cases: bool = True) -> Search:
        """Finds an input that meets every predicate. Only the features they read are varied."""
        for case in self.cases if in_cases else ():
            if all(predicate(case) for predicate in predicates):
                return Search(case)
        steps = 0
        stack = [(_Partial(), list(predicates))]
        while stack and steps < _MAX_STEPS:
            values, pending = stack.pop()
            undecided: list[tuple[InputPredicate, str]] = []
            for predicate in pending:
                steps += 1
                try:
                    if not predicate(values):
                        break
                except _UnsetError as unset:
                    undecided.append((predicate, unset.args[0]))
            else:
                if not undecided:
                    return Search(dict(values))
                feature, left = undecided[0][1], [predicate for predicate, _ in undecided]
                choices = reversed(self.values[feature])
                stack += [(_Partial({**values, feature: value}), left) for value in choices]
        return Search(None, is_complete=not stack)


def _tests(condition: ast.expr) -> Iterator[ast.expr]:
    """The individual tests that a condition combines with `and`, `or` and `not`."""
    match condition:
        case ast.BoolOp():
            for operand in condition.values:
                yield from _tests(operand)
        case ast.UnaryOp(op=ast.Not()):
            yield from _tests(condition.operand)
        case _:
            yield condition


def _is_plain(test: ast.expr) -> bool:
    for part in ast.walk(test):
        match part:
            case ast.BinOp() | ast.Subscript():
                return False
            case ast.Call() if callee_name(part) not in _NORMALISING_METHODS or part.args:
                return False
            case ast.Compare(ops=[ast.In() | ast.NotIn()], comparators=[whole]):
                if not isinstance(whole, ast.Tuple | ast.List | ast.Set) or names_in(whole):
                    return False
            case ast.Compare() if not isinstance(part.ops[0], ast.Eq | ast.NotEq):
                if any(isinstance(value, str) for value in _constants(ast.walk(part))):
                    return False  # an ordering comparison of strings, such as dates
    return True


def _lists_in(whole: ast.expr) -> list[ast.expr]:
    """The names used as lists: `a` in `a or []`, but not in `a.split()` or `(a, b)`."""
    choices = whole.values if isinstance(whole, ast.BoolOp) else [whole]
    return [choice for choice in choices if isinstance(choice, ast.Name)]


def _has_set(operation: ast.BinOp) -> bool:
    return isinstance(operation.left, ast.Set) or isinstance(operation.right, ast.Set)


def _constants(parts: Iterable[ast.AST]) -> list[Any]:
    found = (part.value for part in parts if isinstance(part, ast.Constant))
    return [value for value in found if value is not None]


def _usage(
    conditions: list[ast.expr],
) -> tuple[dict[str, set[str]], dict[str, list[Any]], dict[str, list[int]]]:
    """For each feature: the types its use implies, and the constants and lengths compared to it."""
    lengths: dict[str, list[int]] = defaultdict(list)
    hints: dict[str, set[str]] = defaultdict(set)
    constants: dict[str, list[Any]] = defaultdict(list)

    def note(holders: list[ast.expr], compared: list[Any], kind: str | None = None) -> None:
        for part in (part for holder in holders for part in type_sources(holder)):
            if isinstance(part, ast.Name):
                constants[part.id] += compared
                hints[part.id] |= {kind} if kind else set()

    for part in (part for condition in conditions for part in ast.walk(condition)):
        match part:
            case ast.Compare():
                sides = [part.left, *part.comparators]
                compared = _constants(source for side in sides for source in type_sources(side))
                is_ordered = isinstance(part.ops[0], ast.Lt | ast.LtE | ast.Gt | ast.GtE)
                is_within = isinstance(part.ops[0], ast.In | ast.NotIn)
                note(sides, compared or ([1] if is_ordered else ["a"] if is_within else []))
                for inner in (inner for side in sides for inner in ast.walk(side)):
                    if isinstance(inner, ast.Call) and callee_name(inner) == "len":
                        for name in names_in(inner):
                            lengths[name] += [
                                int(min(n, _LONGEST_PROBE)) for n in _numbers(compared)
                            ]
            case ast.Call(func=ast.Attribute(value=owner, attr=name)) if name in TEXT_METHODS:
                note([owner], _constants(ast.walk(part)), "string")
            case ast.Call(func=ast.Attribute(value=owner, attr=name)):
                note([owner], [], "object" if name == "get" else None)
                note([part], _constants(ast.walk(part)))
            case ast.Call(func=ast.Name(id=name), args=[whole]) if name in _ON_COLLECTIONS:
                note(_lists_in(whole), [], "array")
            case ast.BinOp(op=ast.BitAnd() | ast.BitOr() | ast.Sub()) if _has_set(part):
                note([part], _constants(ast.walk(part)))
            case ast.BoolOp(op=ast.Or(), values=[ast.Name() as first, ast.List() | ast.Tuple()]):
                note([first], [], "array")
            case ast.GeneratorExp(generators=[loop]) | ast.ListComp(generators=[loop]):
                note([loop.iter], _constants(ast.walk(part)))
                note(_lists_in(loop.iter), [], "array")
                for name in names_in(part.elt):
                    constants[name] += _constants(ast.walk(loop.iter))
    return hints, constants, lengths


def _numbers(constants: list[Any]) -> list[float]:
    return list(dict.fromkeys(value for value in constants if type(value) in (int, float)))


def _texts(constants: list[Any]) -> list[str]:
    return list(dict.fromkeys(value for value in constants if isinstance(value, str) and value))


def _values_of(kind: str, constants: list[Any], is_inexact: bool) -> list[Any]:
    if kind == "boolean":
        return [False, True]
    if kind == "object":
        return [{}]
    if kind in ("number", "integer"):
        numbers = _numbers(constants)
        edges = {0, *numbers, *(-number for number in numbers)}
        if is_inexact:
            for a, b in permutations(numbers[:_MAX_COMBINED], 2):
                edges |= {a + b, a - b, a * b, a / (b or 1)}
            edges |= {1, 1000, 1_000_000}
        near = {int(edge) + step for edge in edges for step in (-1, 0, 1)}
        between = {(a + b) / 2 for a, b in pairwise(sorted(edges | near))}
        numbers = [*near, *(sorted((edges | between) - near) if kind == "number" else ())]
        return sorted(numbers, key=lambda n: (n < 0, n != int(n), abs(n)))
    texts = _texts(constants)
    groups = [*combinations(texts[:_MAX_COMBINED], 2), texts] if is_inexact else []
    if kind == "array":
        is_numeric = _numbers(constants) and not texts
        items = _values_of("number", constants, False) if is_numeric else [*texts, "other"]
        return [[], *([item] for item in items), *map(list, groups)]
    forms = ("{}", " {} ", "{}x", "x{}")
    spelled = [form.format(text) for form in forms for text in texts]
    spelled += [text.swapcase() for text in texts] + [str(n) for n in _numbers(constants)]
    return ["other", *spelled, "", " ", *map(" ".join, groups)]
