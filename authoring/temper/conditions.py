"""Parses node conditions against an allow-list and interprets them. None is passed to `eval`."""

import ast
import math
import operator
import warnings
from collections import ChainMap
from collections.abc import Callable, Collection, Iterator, MutableMapping
from typing import Any

MAX_LENGTH = 10_000
_MAX_DEPTH = 50
_LARGEST_NUMBER = 10**100
_LARGEST_EXPONENT = 4
_LARGEST_RANGE_END = 1000
_MAX_GROWTH = 1000  # the factor by which a condition's `replace` calls may lengthen a string

Values = MutableMapping[str, Any]
# What an allowed expression can raise on an unexpected value.
CRASHES = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)

_TYPES = {
    kind.__name__: kind for kind in (bool, dict, float, frozenset, int, list, set, str, tuple)
}
FUNCTIONS: dict[str, Any] = _TYPES | {
    function.__name__: function
    for function in (abs, all, any, isinstance, len, max, min, range, round, sorted, sum)
}
TEXT_METHODS = {
    *("strip", "lstrip", "rstrip", "lower", "upper", "casefold", "title", "capitalize"),
    *("startswith", "endswith", "removeprefix", "removesuffix", "find", "replace"),
    *("split", "rsplit", "partition", "rpartition"),
    *("isdigit", "isalpha", "isalnum", "isnumeric", "isspace", "islower", "isupper"),
}
_METHODS = TEXT_METHODS | {"count", "get", "intersection", "isdisjoint", "issubset", "issuperset"}
_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Not: operator.not_,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
    ast.In: lambda item, whole: item in whole,
    ast.NotIn: lambda item, whole: item not in whole,
}
_COLLECTIONS: dict[type[ast.AST], type] = {ast.Tuple: tuple, ast.List: list, ast.Set: set}
_PLAIN_SYNTAX = (
    *(ast.BoolOp, ast.And, ast.Or, ast.UnaryOp, ast.BinOp, ast.Compare, ast.IfExp),
    *(ast.Subscript, ast.Slice, ast.Load, *_COLLECTIONS, *_OPERATORS),
)
_ON_NUMBERS_ONLY = (ast.Mult, ast.Mod, ast.Pow)  # on a string, these can exhaust memory


class ConditionError(ValueError):
    """A condition is outside the allow-list. The message says why."""


def parse(source: str, features: Collection[str]) -> ast.expr:
    """The condition's syntax tree. Raises ConditionError if the condition is not allowed.

    The limits are enforced on the syntax, since exported code runs without this module.
    """
    if len(source) > MAX_LENGTH:
        raise ConditionError(f"it is longer than {MAX_LENGTH:,} characters")
    try:
        with warnings.catch_warnings(action="ignore"):
            condition = ast.parse(source.strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise ConditionError("it is not one Python expression") from error
    if isinstance(condition, ast.Tuple):
        raise ConditionError("it is not one Python expression")
    _validate(condition, frozenset(features), 0)
    growth = (
        len(str(ast.literal_eval(call.args[1]))) + (not ast.literal_eval(call.args[0])) or 1
        for call in ast.walk(condition)
        if isinstance(call, ast.Call) and callee_name(call) == "replace"
    )
    if math.prod(growth) > _MAX_GROWTH:
        raise ConditionError("its `replace` calls can make a text too long")
    return condition


def callee_name(call: ast.Call) -> str:
    """The name of the function or method."""
    return call.func.attr if isinstance(call.func, ast.Attribute) else ast.unparse(call.func)


def type_sources(value: ast.AST) -> Iterator[ast.AST]:
    """The parts whose type `value` may take on: in `(a or 0) + len(b)`, `a` and `0`, not `b`."""
    match value:
        case ast.Compare() | ast.UnaryOp(op=ast.Not()):
            return
        case ast.Call() if callee_name(value) in (
            "all",
            "any",
            "bool",
            "count",
            "isinstance",
            "len",
        ):
            return
        case ast.Call(func=ast.Name(id="float"), args=[ast.Constant(value=str())]):
            return  # the "inf" of float("inf") is not a string that a feature is compared with
        case ast.IfExp():
            parts: list[ast.AST] = [value.body, value.orelse]
        case ast.Call(func=ast.Name()):
            parts = [*value.args]
        case ast.Subscript():
            parts = [value.value]
        case ast.GeneratorExp() | ast.ListComp():
            parts = [value.elt]
        case _:
            parts = [*ast.iter_child_nodes(value)]
    yield value
    for part in parts:
        yield from type_sources(part)


def _validate(node: ast.AST, names: frozenset[str], depth: int) -> None:
    if depth > _MAX_DEPTH:
        raise ConditionError("it is nested too deeply")
    parts: list[ast.AST] = [*ast.iter_child_nodes(node)]
    match node:
        case ast.Constant(value=None | str()):
            pass
        case ast.Constant(value=int() | float() as number) if abs(number) <= _LARGEST_NUMBER:
            pass
        case ast.Name(id=name):
            if name not in names:
                raise ConditionError(f"`{name}` is not one of the tree's features")
        case ast.Call(
            func=ast.Name(id="all" | "any" | "len" | "sum" as name),
            args=[
                ast.GeneratorExp(elt=item, generators=[loop])
                | ast.ListComp(elt=item, generators=[loop])
            ],
            keywords=[],
        ) if name not in names and isinstance(loop.target, ast.Name) and not loop.is_async:
            if sum(isinstance(part, ast.comprehension) for part in ast.walk(node)) > 1:
                raise ConditionError("it has a loop inside a loop")
            _validate(loop.iter, names, depth + 1)
            names, parts = names | {loop.target.id}, [item, *loop.ifs]
        case ast.Call(keywords=[]):
            parts = _parts_of_call(node, names)
        case ast.Dict() if all(node.keys):
            pass
        case _ if isinstance(node, _PLAIN_SYNTAX):
            pass
        case _:
            raise ConditionError(f"its syntax ({type(node).__name__}) is not allowed")
    for part in parts:
        _validate(part, names, depth + 1)
    _validate_operands(node)


def _parts_of_call(call: ast.Call, names: frozenset[str]) -> list[ast.AST]:
    match call.func, call.args:
        case ast.Name(id=name), _ if name in names:
            raise ConditionError(f"`{name}` is a feature, and cannot be called")
        case ast.Name(id="isinstance"), [value, kinds]:
            listed = kinds.elts if isinstance(kinds, ast.Tuple) else [kinds]
            if all(isinstance(k, ast.Name) and k.id in _TYPES.keys() - names for k in listed):
                return [value]
        case ast.Name(id="round"), [value, digits]:
            if _is_small(digits, 15):
                return [value]
        case ast.Name(id="range"), ends:
            if all(_is_small(end, _LARGEST_RANGE_END) for end in ends):
                return []
        case ast.Name(id=name), _ if name in FUNCTIONS:
            return [*call.args]
        case ast.Attribute(attr="replace", value=text), [ast.Constant(), ast.Constant()]:
            return [text, *call.args]
        case ast.Attribute(attr=name, value=value), _ if name in _METHODS - {"replace"}:
            return [value, *call.args]
    name = getattr(call.func, "attr", getattr(call.func, "id", "an expression"))
    raise ConditionError(f"this call of `{name}` is not allowed")


def _validate_operands(node: ast.AST) -> None:
    if isinstance(node, ast.Compare):
        for test, right in zip(node.ops, node.comparators, strict=True):
            is_singleton = ast.unparse(right) in ("None", "True", "False")
            if isinstance(test, ast.Is | ast.IsNot) and not is_singleton:
                raise ConditionError("`is` goes only before None, True or False")
    if isinstance(node, ast.BinOp) and isinstance(node.op, _ON_NUMBERS_ONLY):
        if not (_can_be_number(node.left) and _can_be_number(node.right)):
            raise ConditionError("`*`, `%` and `**` are for numbers only")
        is_nested = any(isinstance(part, ast.Pow) for part in ast.walk(node.left))
        if isinstance(node.op, ast.Pow) and (is_nested or not _is_small(node.right)):
            raise ConditionError(f"`**` needs a written exponent of at most {_LARGEST_EXPONENT}")


def _can_be_number(value: ast.expr) -> bool:
    match value:
        case ast.Constant():
            return not isinstance(value.value, str)
        case ast.BoolOp():
            return all(map(_can_be_number, value.values))
        case ast.IfExp(body=one, orelse=other) | ast.BinOp(left=one, right=other):
            return _can_be_number(one) and _can_be_number(other)
        case ast.Call() if callee_name(value) in ("max", "min"):
            return all(map(_can_be_number, value.args))
        case ast.Call():
            return callee_name(value) not in TEXT_METHODS | {"list", "sorted", "str", "tuple"}
    return type(value) not in _COLLECTIONS


def _is_small(number: ast.expr, most: int = _LARGEST_EXPONENT) -> bool:
    match number:
        case ast.Constant(value=int() | float() as value):
            return value <= most
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant() as operand):
            return _is_small(operand, most)
    return False


def evaluate(node: ast.expr, values: Values) -> Any:
    """What Python would give for a parsed condition. It may raise one of CRASHES."""
    match node:
        case ast.Constant():
            return node.value
        case ast.Name():
            return values[node.id]
        case ast.BoolOp():
            for operand in node.values:
                if bool(value := evaluate(operand, values)) == isinstance(node.op, ast.Or):
                    break
            return value
        case ast.Compare():
            left = evaluate(node.left, values)
            for test, operand in zip(node.ops, node.comparators, strict=True):
                if not _OPERATORS[type(test)](left, left := evaluate(operand, values)):
                    return False
            return True
        case ast.Call():
            return _call(node, values)
        case ast.Tuple() | ast.List() | ast.Set():
            return _COLLECTIONS[type(node)]([evaluate(item, values) for item in node.elts])
        case ast.UnaryOp():
            return _OPERATORS[type(node.op)](evaluate(node.operand, values))
        case ast.BinOp():
            return _calculate(node.op, evaluate(node.left, values), evaluate(node.right, values))
        case ast.IfExp():
            return evaluate(node.body if evaluate(node.test, values) else node.orelse, values)
        case ast.Dict():
            pairs = zip(filter(None, node.keys), node.values, strict=True)
            return {evaluate(key, values): evaluate(item, values) for key, item in pairs}
        case ast.Subscript():
            return evaluate(node.value, values)[evaluate(node.slice, values)]
        case ast.Slice():
            ends = (node.lower, node.upper, node.step)
            return slice(*(end and evaluate(end, values) for end in ends))
        case ast.GeneratorExp(generators=[loop]) | ast.ListComp(generators=[loop]):
            name = ast.unparse(loop.target)
            scopes = (ChainMap({name: item}, values) for item in evaluate(loop.iter, values))
            kept = (scope for scope in scopes if all(evaluate(test, scope) for test in loop.ifs))
            items = (evaluate(node.elt, scope) for scope in kept)
            return list(items) if isinstance(node, ast.ListComp) else items
    raise AssertionError(f"{type(node).__name__} was admitted, but has no value")


def _call(call: ast.Call, values: Values) -> Any:
    match call.func, call.args:
        case ast.Attribute(value=owner, attr=name), _:
            function = getattr(evaluate(owner, values), name)
        case ast.Name(id="isinstance"), [value, kinds]:
            return isinstance(evaluate(value, values), evaluate(kinds, _TYPES))
        case _:
            function = FUNCTIONS[callee_name(call)]
    return function(*[evaluate(argument, values) for argument in call.args])


def _calculate(operation: ast.operator, left: Any, right: Any) -> Any:
    if isinstance(operation, _ON_NUMBERS_ONLY):
        for side in (left, right):
            if not isinstance(side, int | float):
                raise TypeError(f"arithmetic on {type(side).__name__}")
            if abs(side) > _LARGEST_NUMBER:
                raise OverflowError("the number is too large")
    return _OPERATORS[type(operation)](left, right)
