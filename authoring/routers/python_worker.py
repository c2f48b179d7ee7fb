"""Serves `MODULE FUNCTION` as a command router.

The first line that it reads has the skills' descriptions, and folders to import from. Its reply
says whether the import worked.
"""

import importlib
import inspect
import json
import os
import sys
from collections.abc import Callable, Mapping
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any

from authoring.routers.answers import describe_exception, fields_of


def serve(module: str, function: str) -> None:
    # The pipes move to private descriptors, out of reach of print, input and C libraries.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr

    def reply(fields: dict[str, Any]) -> None:
        # A value that JSON cannot encode becomes a list, which is not valid in any field.
        line = json.dumps(fields, default=lambda value: [type(value).__name__])
        replies.write(f"{line}\n".encode())
        replies.flush()

    handshake = json.loads(requests.readline())
    sys.path[:0] = handshake["import_path"]
    try:
        classify = attrgetter(function)(import_router(module))
    except (Exception, SystemExit) as error:
        reply({"error": describe_exception(error)})
        return
    reply({} if callable(classify) else {"error": f"{function} is not a function"})
    classify = with_descriptions(classify, handshake["descriptions"])
    for line in requests:
        reply(fields_of(call(classify, json.loads(line)["phrase"])))


def import_router(module: str) -> ModuleType:
    """Import a module by its dotted name or its path. It can import the files beside it."""
    sys.path.insert(0, str(Path.cwd()))
    if not (module.endswith(".py") or Path(module).name != module):
        sys.path.append(str(Path.cwd().joinpath(*module.split(".")[:-1])))
        return importlib.import_module(module)
    path = top = Path(os.path.abspath(module.removesuffix(".py")))  # noqa: PTH100 (keeps links)
    while top.with_name("__init__.py").is_file():  # in a package, which it may import by name
        top = top.parent
    sys.path.insert(0, str(top.parent))
    sys.path.append(str(path.parent))
    return importlib.import_module(".".join(path.relative_to(top.parent).parts))


def with_descriptions(
    function: Callable[..., object], descriptions: Mapping[str, str]
) -> Callable[[str], object]:
    """A function that requires a second argument is given `{skill: description}` for it."""
    return (
        (lambda phrase: function(phrase, descriptions))
        if takes_descriptions(function)
        else function
    )


def takes_descriptions(function: Callable[..., object]) -> bool:
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):  # some built-in functions have none
        return False
    required = [
        parameter
        for parameter in signature.parameters.values()
        if parameter.default is parameter.empty
        and parameter.kind <= parameter.POSITIONAL_OR_KEYWORD
    ]
    return len(required) == 2


def call(classify: Callable[[str], object], phrase: str) -> dict[str, Any] | str | None:
    """Call `classify`. Returns its result's fields, its bare name or None, or an error field."""
    try:
        result = classify(phrase)
        if inspect.iscoroutine(result):
            import asyncio

            result = asyncio.run(result)
        return result if isinstance(result, str | None) else fields_of(result)
    except (Exception, SystemExit) as error:
        return {"error": describe_exception(error)}


if __name__ == "__main__":
    serve(*sys.argv[1:])
