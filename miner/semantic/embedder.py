"""Phrases as unit vectors, each computed once for a model."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from miner.query import Progress, no_progress
from miner.semantic.files import DEFAULT_MODEL, ModelError, find_model
from miner.semantic.vectors import VectorStore
from miner.store.cache import Cache, digest

# Raise it when encoder.py would give other numbers.
ENCODER_VERSION = 1
_EXTRA = ("huggingface_hub", "onnxruntime", "tokenizers")
_SAVED_AT_ONCE = 256  # so an interrupted run keeps its work


def _require_extra() -> None:
    if missing := [name for name in _EXTRA if find_spec(name) is None]:
        raise ModelError(
            f"--semantic needs the optional extra `semantic` (missing: {', '.join(missing)}). "
            "In trigmine's source folder, run: pip install '.[semantic]'"
        )


class Embedder:
    def __init__(
        self,
        model: str | Path | None = None,
        *,
        use_cache: bool = True,
        progress: Progress = no_progress,
    ) -> None:
        """`model` is a name on the hub or, as a `Path`, a folder."""
        _require_extra()
        from onnxruntime import __version__ as runtime

        from miner.semantic.encoder import Encoder

        files = find_model(model or DEFAULT_MODEL, progress)
        self.identity = digest(ENCODER_VERSION, runtime, files.digest())
        self._encoder = Encoder(files)
        folder = Cache(lasting=use_cache).folder
        self._store = VectorStore(folder / f"vectors-{self.identity}.sqlite")

    def __call__(
        self, phrases: Sequence[str], progress: Progress = no_progress
    ) -> NDArray[np.float32]:
        if not phrases:
            return self([""])[:0]
        distinct = list(dict.fromkeys(phrases))
        vectors = self._store.load(distinct)
        new = [phrase for phrase in distinct if phrase not in vectors]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            for start in range(0, len(new), _SAVED_AT_ONCE):
                progress("Embedding new phrases", start / len(new))
                part = new[start : start + _SAVED_AT_ONCE]
                encoded = (vector.tobytes() for vector in pool.map(self._encoder.encode, part))
                fresh = dict(zip(part, encoded, strict=True))
                self._store.save(fresh)
                vectors |= fresh
        joined = b"".join(vectors[phrase] for phrase in phrases)
        return np.frombuffer(joined, np.float32).reshape(len(phrases), -1)
