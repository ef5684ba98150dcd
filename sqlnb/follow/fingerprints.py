"""What a model holds from one source: enough to see that a row is unchanged, without tokenizing."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import Any

import orjson

from sqlnb.lessons import labels_taught
from sqlnb.model import Model
from sqlnb.store import documents, labels
from sqlnb.store.catalog import ModelRow
from sqlnb.text.example import Example, Labelling
from sqlnb.text.record import digest
from sqlnb.values import as_moment


class Fingerprints:
    def __init__(
        self, model: Model, row: ModelRow | None, source: str, ids: Sequence[str] | None
    ) -> None:
        """Of all of the source's documents, or of those among `ids`."""
        self._by_id: dict[str, str] = {}
        self._label_ids: dict[str, int] = {}
        self._multilabel = bool(row and row.multilabel)
        self._spelled = cache(self._spell)
        if row is None:
            return
        found = model.database.query(partial(labels.by_name, model=row))
        self._label_ids = {name: label.id for name, label in found.items()}
        self._alive = set(self._label_ids.values())
        read = partial(documents.fingerprints, model=row, source=source, ids=ids)
        page = model.database.query(read)
        while page:
            self._add(page)
            page = model.database.query(partial(read, after=page[-1][0])) if ids is None else ()

    def _add(self, page: Sequence[Any]) -> None:
        for id, its_digest, label_id, tag_ids, date in page:
            if self._multilabel:  # a dropped tag's id stays in its documents
                label_id = _listed([label_id, *self._alive.intersection(orjson.loads(tag_ids))])
            self._by_id[id] = f"{its_digest}{label_id} {date}"

    def _spell(self, label: Labelling) -> str:
        return _listed([self._label_ids.get(n, 0) for n in labels_taught(label, self._multilabel)])

    def compare(self, id: str, example: Example) -> bool:
        """Whether the model holds the example just so. One without a date keeps the one it has."""
        if not (held := self._by_id.get(id)):
            return False
        content, _, date = held.partition(" ")
        if content != digest(example.text) + self._spelled(example.label):
            return False
        return example.date is None or example.date == as_moment(date)

    def discard(self, id: str) -> bool:
        """Leave the id out from here on. Says whether the model held it."""
        return self._by_id.pop(id, None) is not None

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_id)

    def __len__(self) -> int:
        return len(self._by_id)


def _listed(label_ids: list[int]) -> str:
    return ",".join(map(str, sorted(label_ids)))
