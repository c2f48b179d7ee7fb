"""Results as JSON. A result is a dataclass, and its fields are the keys, in order."""

from collections.abc import Callable, Mapping
from dataclasses import MISSING, dataclass, field, fields, is_dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

JSON_SCHEMA = 1
Json = dict[str, Any]


@dataclass(frozen=True, slots=True)
class _JsonField:
    key: str | None = None
    convert: Callable[[Any], object] | None = None
    inline: bool = False
    optional: bool = False
    hidden: bool = False
    derive: Callable[[Any], object] | None = None


_DEFAULT_FIELD = _JsonField()


def in_json(
    key: str | None = None,
    *,
    convert: Callable[[Any], object] | None = None,
    inline: bool = False,
    optional: bool = False,
    default: object = MISSING,
) -> Any:
    """Declare a field whose JSON key or value differs from its name or value in Python.

    The keys of an `inline` value are merged into the enclosing object. An `optional` or `inline`
    field is left out when it is None.
    """
    return field(
        default=default, metadata={_JsonField: _JsonField(key, convert, inline, optional or inline)}
    )


def not_in_json(default: object = MISSING) -> Any:
    return field(default=default, metadata={_JsonField: _JsonField(hidden=True)})


def derived(
    derive: Callable[[Any], object],
    key: str | None = None,
    convert: Callable[[Any], object] | None = None,
) -> Any:
    """Declare a field of a `JsonRecord` that is computed from the other fields.

    Unlike a property, it appears in the JSON, at the position where it is declared.
    """
    spec = _JsonField(key, convert, derive=derive)
    return field(init=False, compare=False, metadata={_JsonField: spec})


class JsonRecord:
    """The base of a frozen dataclass that has `derived` fields."""

    def __post_init__(self) -> None:
        assert is_dataclass(self)
        for one in fields(self):
            if derive := one.metadata.get(_JsonField, _DEFAULT_FIELD).derive:
                object.__setattr__(self, one.name, derive(self))


class JsonResult(JsonRecord):
    """The base of a frozen dataclass that an operation returns."""

    def to_dict(self) -> Json:
        """What --json prints."""
        return with_schema(self)


def with_schema(result: object) -> Json:
    """A dataclass or a mapping as --json prints it, with the schema version as the first key."""
    return {"schema": JSON_SCHEMA, **to_json(result)}


def to_json(value: object) -> Any:
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, list | tuple):
        return list(map(to_json, value))
    if isinstance(value, Mapping):
        return {key: to_json(item) for key, item in value.items()}
    if isinstance(value, Path):
        return str(value)
    if isinstance(value, Fraction):
        return float(value)
    if not is_dataclass(value):
        raise TypeError(f"{type(value).__name__} has no form in JSON")
    keys: Json = {}
    for one in fields(value):
        spec, item = one.metadata.get(_JsonField, _DEFAULT_FIELD), getattr(value, one.name)
        if spec.hidden or (spec.optional and item is None):
            continue
        plain = to_json(spec.convert(item) if spec.convert else item)
        keys |= plain if spec.inline else {spec.key or one.name: plain}
    return keys
