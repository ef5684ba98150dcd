"""A file that appears whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, cast

from sqlnb.errors import InputError
from sqlnb.formats.hints import AnyPath


@contextmanager
def atomic_file(path: AnyPath) -> Iterator[BinaryIO]:
    """Write `path`, gzipped if it ends in .gz. After any failure, what was there is still there."""
    with writing(os.fspath(path)), _replacement(Path(path)) as file:
        if Path(path).suffix.lower() == ".gz":
            import gzip

            with gzip.GzipFile("", "wb", 6, file, mtime=0) as compressed:
                yield cast(BinaryIO, compressed)
        else:
            yield file


@contextmanager
def writing(name: str) -> Iterator[None]:
    """Explain a failure to write. A closed pipe is no failure, and is left to the caller."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(
            f"Cannot write {name}: {error.strerror or error}. Choose another place, or mend that."
        ) from error


@contextmanager
def _replacement(path: Path) -> Iterator[BinaryIO]:
    if path.exists() and not path.is_file():  # a pipe or /dev/null is not ours to replace
        with path.open("wb") as file:
            yield file
        return
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".sqlnb-{os.urandom(8).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
