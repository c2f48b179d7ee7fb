"""Run an ONNX sentence model on one phrase."""

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from miner.semantic.files import ModelError, ModelFiles

# A pasted document is judged by its opening.
_MOST_CHARACTERS = 1000
_MOST_TOKENS = 128
_ONLY_FATAL_LOGS = 4


class Encoder:
    """There are no batches: padding and batch size change a vector's last bits."""

    def __init__(self, files: ModelFiles) -> None:
        self._files = files
        # Both libraries raise errors whose only common base is Exception.
        try:
            tokenizer = Tokenizer.from_file(files.tokenizer)
            tokenizer.padding = None
            tokenizer.truncation = Truncation(max_length=_MOST_TOKENS)
            self._tokenizer = tokenizer.compile()
        except Exception as error:
            raise _unusable(files.tokenizer, error) from error

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # the caller spreads phrases over the cores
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

    def encode(self, phrase: str) -> NDArray[np.float32]:
        """A unit vector: the model's own for the sentence, or else the mean of its tokens'."""
        text = phrase[:_MOST_CHARACTERS].encode(errors="replace").decode()
        try:
            ids = np.array([self._tokenizer.encode(text).ids or [0]], np.int64)
            offered = {
                "input_ids": ids,
                "attention_mask": np.ones_like(ids),
                "token_type_ids": np.zeros_like(ids),
            }
            feed = {name: value for name, value in offered.items() if name in self._inputs}
            output = np.asarray(self._session.run([self._output], feed)[0], np.float32)
        except Exception as error:
            raise _unusable(self._files.network, error) from error
        if output.ndim not in (2, 3) or not np.isfinite(output).all():
            raise _unusable(self._files.network, "its output is not an embedding")
        vector = output.reshape(-1, output.shape[-1]).mean(axis=0)
        return np.asarray(vector / max(np.linalg.norm(vector), 1e-9), np.float32)


def _unusable(path: object, cause: object) -> ModelError:
    first_line = str(cause).strip().partition("\n")[0].rstrip(".")
    return ModelError(
        f"{path}: not usable as a sentence model ({first_line}). Replace the file (a download "
        "that you delete is fetched again), or set `semantic_model` to another model."
    )
