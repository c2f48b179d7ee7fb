"""Results as JSON. A result is a dataclass, and its fields are the keys, in order."""

from collections.abc import Callable, Mapping
from dataclasses import MISSING, dataclass, field, fields, is_dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

JSON_SCHEMA = 1
Json = dict[str, Any]


@dataclass(frozen=True, slots=True)
class _Form:
    key: str | None = None
    convert: Callable[[Any], object] | None = None
    inline: bool = False
    optional: bool = False
    hidden: bool = False
    derive: Callable[[Any], object] | None = None


_AS_IT_IS = _Form()


def in_json(
    key: str | None = None,
    *,
    convert: Callable[[Any], object] | None = None,
    inline: bool = False,
    optional: bool = False,
    default: object = MISSING,
) -> Any:
    """A field whose JSON differs from its name or value.

    The keys of an `inline` value join those of its owner. An `optional` field is left out while it
    is None, and so is an inline one.
    """
    return field(default=default, metadata={_Form: _Form(key, convert, inline, optional or inline)})


def not_in_json(default: object = MISSING) -> Any:
    return field(default=default, metadata={_Form: _Form(hidden=True)})


def derived(derive: Callable[[Any], object], key: str | None = None) -> Any:
    """A field of a `JsonRecord` that is computed from the others.

    Unlike a property, it has a place among the keys.
    """
    return field(init=False, compare=False, metadata={_Form: _Form(key, derive=derive)})


class JsonRecord:
    """The base of a frozen dataclass that has `derived` fields."""

    def __post_init__(self) -> None:
        assert is_dataclass(self)
        for one in fields(self):
            if derive := one.metadata.get(_Form, _AS_IT_IS).derive:
                object.__setattr__(self, one.name, derive(self))


class JsonResult(JsonRecord):
    """The base of a frozen dataclass that an operation returns."""

    def to_dict(self) -> Json:
        """What --json prints."""
        return with_schema(self)


def with_schema(result: object) -> Json:
    """A dataclass or a mapping as a reader of --json gets it, with the schema's number first."""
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
        form, item = one.metadata.get(_Form, _AS_IT_IS), getattr(value, one.name)
        if form.hidden or (form.optional and item is None):
            continue
        plain = to_json(form.convert(item) if form.convert else item)
        keys |= plain if form.inline else {form.key or one.name: plain}
    return keys
