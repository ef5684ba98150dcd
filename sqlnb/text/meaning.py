"""Tokens for what a text means. The result is part of the stored format.

The text's embedding is measured along 4,096 fixed random directions, and the 128 that it follows
most closely are its tokens. Texts of like meaning share many, and they are counted like any other.
"""

import hashlib
import os
from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from sqlnb.text.embedding import DIMENSIONS, Embedder
from sqlnb.text.folding import fold_spelling
from sqlnb.text.kinds import MEANING

DIRECTIONS = 4096
CHOSEN = 128
MAX_READ = 2000  # characters, which hold more word pieces than the model is given


def meanings(texts: Sequence[str]) -> list[list[str]]:
    """The tokens of each text. They do not depend on the other texts."""
    readable = [fold_spelling(text.lstrip()[:MAX_READ]).text for text in texts]
    closeness = _embedder(os.getpid()).embed(readable) @ _directions()
    closest = np.sort(np.argpartition(closeness, -CHOSEN, axis=1)[:, -CHOSEN:], axis=1)
    tokens: list[list[str]] = _tokens()[closest].tolist()
    return tokens


@cache
def _embedder(process: int) -> Embedder:
    """A forked process makes its own, as another thread may have held a lock of its parent's."""
    return Embedder()


@cache
def _directions() -> NDArray[np.float64]:
    """Drawn from a hash, since NumPy's generators may change."""
    drawn = hashlib.shake_256(b"sqlnb semantic 1").digest(DIMENSIONS * DIRECTIONS // 8)
    return np.unpackbits(np.frombuffer(drawn, np.uint8)).reshape(DIMENSIONS, DIRECTIONS) * 2.0 - 1


@cache
def _tokens() -> NDArray[np.object_]:
    return np.array([f"{MEANING}{direction}" for direction in range(DIRECTIONS)], object)
