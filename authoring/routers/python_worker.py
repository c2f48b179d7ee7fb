"""Serves `MODULE FUNCTION` as a command router. Its first line says whether the import worked."""

import importlib
import inspect
import json
import os
import sys
from collections.abc import Callable
from operator import attrgetter
from pathlib import Path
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

    sys.path.insert(0, str(Path.cwd()))
    try:
        classify = attrgetter(function)(importlib.import_module(module))
    except (Exception, SystemExit) as error:
        reply({"error": describe_exception(error)})
        return
    reply({} if callable(classify) else {"error": f"{function} is not a function"})
    for line in requests:
        reply(fields_of(call(classify, json.loads(line)["phrase"])))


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
