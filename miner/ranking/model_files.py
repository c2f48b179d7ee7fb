"""Find a sentence model's files, in a folder or from the hub. Nothing heavy is imported."""

import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import Any

import xxhash
from huggingface_hub import constants as hub

from miner.errors import ModelError
from miner.query import Progress

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
# Pinned, since the ranking was measured with these files and a later commit could change them.
_COMMITS = {DEFAULT_MODEL: "751bff37182d3f1213fa05d7196b954e230abad9"}
_DEFAULT_SIZE = "23 MB"
_TOKENIZER = "tokenizer.json"
_NETWORK_PATHS = ("onnx/model.onnx", "model.onnx")
# A quarter of the size and quicker. Only the default model was measured in this form.
_QUANTISED_PATH = "onnx/model_quantized.onnx"
_LAYOUT = f"{_TOKENIZER} and {' or '.join(_NETWORK_PATHS)}, with any weights beside it"
# How ONNX names a file of weights: the key "location", then the name's length and the name.
_WEIGHTS_FILE = re.compile(rb"\n\x08location\x12([\x01-\x7f])")


@dataclass(frozen=True, slots=True)
class ModelFiles:
    tokenizer: Path
    network: Path
    weights: tuple[Path, ...]  # large exports keep them beside the network

    def digest(self) -> str:
        """A hash of the contents, since a folder keeps its name when its model is replaced."""
        digest = xxhash.xxh3_128()
        for path in (self.tokenizer, self.network, *self.weights):
            try:
                with path.open("rb") as file:
                    while block := file.read(2**20):
                        digest.update(block)
            except OSError as error:
                raise ModelError(f"{error.strerror}. Make it a readable file.", path) from error
        return digest.hexdigest()


def needs_download(model: str | Path) -> bool:
    return isinstance(model, str) and not _in_hub_cache(model)


def can_download() -> bool:
    return not hub.HF_HUB_OFFLINE


def describe_download(model: str | Path) -> str:
    """Describe the download without contacting the hub, which needs the user's consent."""
    size = _DEFAULT_SIZE if model == DEFAULT_MODEL else "size unknown, often 100 to 500 MB"
    return f"the model {model} ({size}) from {hub.ENDPOINT}"


def find_model(model: str | Path, progress: Progress) -> ModelFiles:
    """The model's files. A `Path` is a folder, and a string is a model's name on the hub.

    The hub is contacted only if files are missing.
    """
    if isinstance(model, str):
        return _in_hub_cache(model) or _download(model, progress)
    if files := _gather(model, lambda name: model / name if (model / name).is_file() else None):
        return files
    problem = "not an ONNX model" if model.is_dir() else "no such folder"
    raise ModelError(f"{problem}. Set `semantic_model` to a folder with {_LAYOUT}.", model)


def _in_hub_cache(model: str) -> ModelFiles | None:
    return _gather(model, lambda name: _downloaded(model, name))


def _gather(model: str | Path, find: Callable[[str], Path | None]) -> ModelFiles | None:
    tokenizer = find(_TOKENIZER)
    for relative_path in (*[_QUANTISED_PATH] * (model == DEFAULT_MODEL), *_NETWORK_PATHS):
        if tokenizer and (network := find(relative_path)):
            folder = relative_path.removesuffix(network.name)
            weights = [
                find(folder + name)
                for name in _weights_named_in(network, network.stat().st_mtime_ns)
            ]
            found = tuple(filter(None, weights))
            return ModelFiles(tokenizer, network, found) if all(weights) else None
    return None


@cache  # the search takes as long as reading the file
def _weights_named_in(network: Path, modified: int) -> list[str]:
    """The weight files that the network refers to.

    The list is empty if the file cannot be read, since loading the model will report the cause.
    """
    with (
        suppress(OSError, ValueError),
        network.open("rb") as file,
        mmap(file.fileno(), 0, access=ACCESS_READ) as data,
    ):
        found = _WEIGHTS_FILE.finditer(data)
        return sorted({data[key.end() : key.end() + ord(key[1])].decode() for key in found})
    return []


def _downloaded(model: str, name: str) -> Path | None:
    if not Path(hub.HF_HUB_CACHE, f"models--{model.replace('/', '--')}").is_dir():
        return None  # avoids importing the hub's client
    from huggingface_hub import try_to_load_from_cache

    try:
        found = try_to_load_from_cache(model, name, revision=_COMMITS.get(model))
    except ValueError as error:
        raise ModelError(
            f"{model!r} is neither a folder nor a model's name on the hub. "
            f"Set `semantic_model` to a folder, or to a name such as {DEFAULT_MODEL}."
        ) from error
    return Path(found) if isinstance(found, str) else None


def _download(model: str, progress: Progress) -> ModelFiles:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import RemoteEntryNotFoundError, RepositoryNotFoundError

    step = f"Downloading {model}"

    def get(name: str, *, token: bool | None) -> Path:
        path = hf_hub_download(
            model,
            name,
            revision=_COMMITS.get(model),
            token=token,
            headers={"user-agent": "trigmine"},  # the default one describes the installation
            tqdm_class=_reporter(step, progress),
        )
        return Path(path)

    def fetch(name: str) -> Path | None:
        progress(step, None)
        try:
            try:
                return get(name, token=False)
            except RepositoryNotFoundError:  # also the answer for a private or gated model
                if model == DEFAULT_MODEL:
                    raise
                return get(name, token=None)  # uses the user's token, if they are logged in
        except RemoteEntryNotFoundError:
            return None
        except Exception as error:  # the hub's client lets its transports' own errors through
            cause = str(error.__cause__ or error).strip().partition("\n")[0]
            raise ModelError(
                f"Could not download the model {model}: {cause.rstrip('.')}. Check the name and "
                f"the network, or set `semantic_model` to a folder with {_LAYOUT}."
            ) from error

    with _only_file_requests():
        if files := _gather(model, fetch):
            return files
    raise ModelError(
        f"The model {model} has no ONNX export. Set `semantic_model` to one with {_LAYOUT}, "
        f"such as {DEFAULT_MODEL}."
    )


@contextmanager
def _only_file_requests() -> Iterator[None]:
    """Turn off the hub client's telemetry and its Xet storage service.

    By default the client reports which coding agent runs it, and contacts that service.
    """
    # Environment variables would come too late if the caller has already imported the client.
    before = hub.HF_HUB_DISABLE_TELEMETRY, hub.HF_HUB_DISABLE_XET
    hub.HF_HUB_DISABLE_TELEMETRY = hub.HF_HUB_DISABLE_XET = True
    try:
        yield
    finally:
        hub.HF_HUB_DISABLE_TELEMETRY, hub.HF_HUB_DISABLE_XET = before


def _reporter(step: str, progress: Progress) -> Any:
    """A progress bar class for the hub's client that draws nothing and calls `progress`."""
    from tqdm import tqdm

    class Reporter(tqdm):  # type: ignore[misc]
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **options | {"file": io.StringIO(), "disable": False})

        def display(self, *args: Any, **options: Any) -> None:
            progress(step, self.n / self.total if self.total else None)

    return Reporter
