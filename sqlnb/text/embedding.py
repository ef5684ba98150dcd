"""The sentence embedding all-MiniLM-L6-v2 (Apache-2.0), run by onnxruntime."""

import hashlib
import os
import threading
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sqlnb.errors import InputError

FOLDER_VARIABLE = "SQLNB_SEMANTIC_MODEL"
REPOSITORY = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
CHECKSUMS = {
    "tokenizer.json": "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
    "onnx/model.onnx": "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e",
}
DIMENSIONS = 384
MAX_PIECES = 96  # word pieces of a text
PIECES_A_BATCH = 512
MAX_THREADS = 4

_DOWNLOAD = f"hf download {REPOSITORY} {' '.join(CHECKSUMS)} --revision {REVISION} --local-dir DIR"
_NO_EXTRA = (
    'The semantic tokenizer needs the "semantic" extra: '
    'pip install ".[semantic]" in sqlnb\'s folder.'
)


class Embedder:
    """Loads the model when it is first needed. Threads may share it."""

    def __init__(self) -> None:
        self._loading = threading.Lock()
        self._loaded: tuple[Any, Any] | None = None

    def embed(self, texts: Sequence[str]) -> NDArray[np.float64]:
        """A row for each text. It is not of unit length."""
        with self._loading:
            splitter, session = self._loaded = self._loaded or _load()
        pieces = [splitter.encode(text).ids for text in texts]
        embeddings = np.zeros((len(texts), DIMENSIONS))

        def run(rows: list[int]) -> None:
            ids = np.array([pieces[row] for row in rows], np.int64)
            inputs = {"attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            states = session.run(None, {"input_ids": ids, **inputs})[0]
            embeddings[rows] = states.mean(axis=1, dtype=np.float64)

        batches = _batches([len(ids) for ids in pieces])
        if len(batches) == 1:
            run(batches[0])
        else:
            with ThreadPoolExecutor(min(MAX_THREADS, os.cpu_count() or 1)) as threads:
                list(threads.map(run, batches))
        return embeddings


def _batches(lengths: list[int]) -> list[list[int]]:
    """Texts of one length go together: padding would make a text's row depend on its batch."""
    by_length = defaultdict(list)
    for row, length in enumerate(lengths):
        by_length[length].append(row)
    return [
        rows[start : start + PIECES_A_BATCH // length]
        for length, rows in by_length.items()
        for start in range(0, len(rows), PIECES_A_BATCH // length)
    ]


def _load() -> tuple[Any, Any]:
    try:
        import onnxruntime
        import tokenizers
    except ImportError as error:
        raise InputError(_NO_EXTRA) from error
    vocabulary, model = (str(_checked(name)) for name in CHECKSUMS)
    splitter = tokenizers.Tokenizer.from_file(vocabulary)
    splitter.no_padding()
    splitter.enable_truncation(MAX_PIECES)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # a pool of its own would not survive a fork
    return splitter, onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


def _checked(name: str) -> Path:
    """One of the model's files. Another file would give other tokens, and spoil the counts."""
    folder = os.environ.get(FOLDER_VARIABLE)
    path = Path(folder, name).expanduser() if folder else _fetched(name)
    remedy = f"Run `{_DOWNLOAD}`, and set {FOLDER_VARIABLE} to DIR."
    try:
        with path.open("rb") as file:
            checksum = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(
            f"The semantic tokenizer cannot read {path}: {error.strerror}. {remedy}"
        ) from error
    if checksum != CHECKSUMS[name]:
        raise InputError(f"{path} is not the file that the semantic tokenizer needs. {remedy}")
    return path


def _fetched(name: str) -> Path:
    try:
        from huggingface_hub import hf_hub_download
    except ImportError as error:
        raise InputError(_NO_EXTRA) from error
    try:  # a file of a fixed revision comes from the hub's cache with no request
        return Path(hf_hub_download(REPOSITORY, name, revision=REVISION))
    except Exception as error:  # their classes differ with the hub's version and its HTTP client
        raise InputError(
            f"The semantic tokenizer could not fetch its model from Hugging Face "
            f"({type(error).__name__}). Try again online, or run `{_DOWNLOAD}` on a machine that "
            f"is, copy DIR here, and set {FOLDER_VARIABLE} to it."
        ) from error
