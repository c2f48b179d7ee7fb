"""Run an ONNX sentence model on phrases."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# Without this, importing onnxruntime stores a device id and queues a report to Microsoft.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from miner.errors import ModelError
from miner.ranking.model_files import ModelFiles

# Only the start of a long phrase, such as a pasted document, is embedded.
_MAX_CHARACTERS = 1000
_MAX_TOKENS = 128
_ONLY_FATAL_LOGS = 4


class Encoder:
    """Runs one phrase at a time.

    A quantised model scales its numbers to the whole batch, so in a batch a vector would depend on
    the other phrases.
    """

    def __init__(self, files: ModelFiles) -> None:
        self._files = files
        # Both libraries raise errors whose only common base is Exception.
        try:
            tokenizer = Tokenizer.from_file(files.tokenizer)
            tokenizer.padding = None
            tokenizer.truncation = Truncation(max_length=_MAX_TOKENS)
            self._tokenizer = tokenizer.compile()
        except Exception as error:
            raise _unusable(files.tokenizer, error) from error

        onnxruntime.disable_telemetry_events()  # Windows' own tracing ignores the variable
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # phrases are spread over the cores
        options.log_severity_level = _ONLY_FATAL_LOGS
        try:
            self._session = onnxruntime.InferenceSession(
                str(files.network), options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:
            raise _unusable(files.network, error) from error
        self._inputs = {given.name for given in self._session.get_inputs()}
        outputs = [output.name for output in self._session.get_outputs()]
        self._output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]

    def encode(self, phrases: Sequence[str]) -> list[NDArray[np.float32]]:
        """A unit vector per phrase: the model's sentence embedding, or else its token mean."""
        texts = [phrase[:_MAX_CHARACTERS].encode(errors="replace").decode() for phrase in phrases]
        tokens = [self._tokenizer.encode(text).ids or [0] for text in texts]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return list(pool.map(self._run, tokens))

    def _run(self, tokens: list[int]) -> NDArray[np.float32]:
        ids = np.array([tokens], np.int64)
        offered = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        feed = {name: value for name, value in offered.items() if name in self._inputs}
        try:
            output = np.asarray(self._session.run([self._output], feed)[0], np.float32)
        except Exception as error:
            raise _unusable(self._files.network, error) from error
        if output.ndim not in (2, 3) or not np.isfinite(output).all():
            raise _unusable(self._files.network, "its output is not an embedding")
        vector = output.reshape(-1, output.shape[-1]).mean(axis=0)
        return np.asarray(vector / np.maximum(np.linalg.norm(vector), 1e-9), np.float32)


def _unusable(path: Path, cause: object) -> ModelError:
    first_line = str(cause).strip().partition("\n")[0].rstrip(".")
    return ModelError(
        f"not usable as a sentence model ({first_line}). Replace the file (a download "
        "that you delete is fetched again), or set `semantic_model` to another model.",
        path,
    )
