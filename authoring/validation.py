"""Checking data with pydantic, which is slow to import: import this module only where needed."""

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from authoring.files import FileError

Shape = TypeVar("Shape", bound=BaseModel)


def problems_in(error: ValidationError) -> str:
    problems = (
        ".".join(map(str, problem["loc"])) + ": " * bool(problem["loc"]) + problem["msg"]
        for problem in error.errors()[:3]
    )
    return "; ".join(problems).replace("Value error, ", "")


def validated(
    shape: type[Shape],
    data: object,
    path: str | Path,
    advice: str,
    line: int | None = None,
    *,
    item: str = "",
) -> Shape:
    try:
        return shape.model_validate(data)
    except ValidationError as error:
        raise FileError(f"{item}{problems_in(error)}. {advice}", path, line) from error
