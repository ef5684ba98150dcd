"""The file that `evaluate --mistakes` writes: each mistake, and where its document is."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from sqlnb import formats
from sqlnb.measure.evaluation import Mistake
from sqlnb.text.example import Example


class MistakesFile(ExitStack):
    """Written whole or not at all. `files` is None for stored documents; no `path` is no file."""

    def __init__(self, path: Path | None, files: "formats.Examples | None") -> None:
        super().__init__()
        self._files, self._write = files, None
        self._places: list[formats.Place] = []
        if path:  # before the work, as the name may be refused
            where = ["file", "line"] if files else ["source"]
            columns = [*where, "id", "label", "predicted", "probability", "text"]
            self._write = self.enter_context(formats.write_table(path, columns))

    def examples(self) -> Iterator[Example]:
        for example, place in self._files.located() if self._files else ():
            if self._write:
                self._places.append(place)
            yield example

    def write(self, mistakes: list[Mistake]) -> None:
        if not self._write:
            return
        for m in mistakes:
            place = None if m.index is None else self._places[m.index]
            where = [place.file, place.number] if place else [m.source]
            self._write([*where, m.id, m.label, m.predicted, round(m.probability, 4), m.text])
