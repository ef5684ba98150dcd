"""Train and classify on a Dask cluster. Needs the `dask` extra.

Workers only count; the client writes their merged counts in one transaction. So a task that
Dask runs twice never counts twice, and a worker needs no access to the database to train.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from sqlnb.classifier import Classifier
from sqlnb.errors import Error, InputError
from sqlnb.learn import training
from sqlnb.learn.spool import Spool, pieces
from sqlnb.learn.tally import Tally, count_all
from sqlnb.learn.training import Trained
from sqlnb.measure import self_calibration
from sqlnb.measure.sample import Limit, Sample
from sqlnb.predict import leaning
from sqlnb.predict.prediction import Prediction
from sqlnb.settings import Settings
from sqlnb.text.example import Labelling, check_example, label_of_cell
from sqlnb.text.record import Document, from_columns
from sqlnb.values import as_text, check_share, check_source

try:
    from dask import config
    from dask.bag.core import Bag
    from dask.delayed import delayed
except ImportError as error:
    raise Error('This needs the "dask" extra: pip install ".[dask]" in sqlnb\'s folder.') from error

_FAN_IN = 8


def train(
    nb: Classifier,
    data: Any,
    *,
    text: str = "text",
    label: str = "label",
    id: str | None = None,
    fields: Sequence[str] | None = None,
    source: str = "",
    replace: bool = False,
    precision: float | None = None,
) -> Trained:
    """Learn a bag of (text, label[, id]), or these columns of a dataframe: all of it or none.

    A dataframe's rows with no label are skipped. `fields` are by default the model's.
    """
    settings = nb.model.settings_of(nb.model.find(), replacing=replace)
    precision = None if precision is None else check_share(precision, "precision")
    with self_calibration.afterwards(nb.model, precision) as sample:
        counter = _Counter(settings, check_source(source), sample.limit)
        if isinstance(data, Bag):
            parts = [delayed(counter.examples)(*part) for part in enumerate(data.to_delayed())]
        else:
            fields = settings.fields if fields is None else fields
            frames = enumerate(
                _columns(data, text, label, *filter(None, [id]), *fields).to_delayed()
            )
            parts = [delayed(counter.rows)(*frame, text, label, id, fields) for frame in frames]
        while len(parts) > 1:  # in order, so that the last word on an id is the input's last
            starts = range(0, len(parts), _FAN_IN)
            parts = [delayed(counter.merge)(parts[at : at + _FAN_IN]) for at in starts]
        tally, drawn = parts[0].compute()
        sample.merge(drawn)
        return training.write(nb.model, settings, Spool(pieces(tally)), replace=replace)


def classify(
    nb: Classifier, data: Any, *, text: str = "text", min_probability: float | None = None
) -> Any:
    """Lazily: a bag of texts as a bag of predictions, or a dataframe with two more columns.

    Each worker opens the database itself, so `nb` needs a path or URL that they can all reach.
    """
    if not nb.model.database.is_shareable:
        raise InputError("Workers cannot share this database; give the Classifier a path or URL.")
    if not nb.model.wishes.base:
        nb.model.require()
    settings = leaning.settings_in_use(nb.model)
    if isinstance(data, Bag):
        return data.map_partitions(_classify_texts, nb, min_probability)
    _columns(data, text, *settings.fields)
    if taken := {"predicted_label", "probability"}.intersection(data.columns):
        raise InputError(f"The dataframe already has a column {taken.pop()!r}; rename it.")
    given = nb, text, settings.fields, settings.multilabel, min_probability
    types = {"predicted_label": object if settings.multilabel else "string", "probability": float}
    with config.set({"dataframe.convert-string": False}):  # or the lists of tags become text
        return data.map_partitions(_classify_rows, *given, types, meta=dict(data.dtypes) | types)


def _columns(frame: Any, *names: str) -> Any:
    if missing := [name for name in names if name not in getattr(frame, "columns", ())]:
        raise InputError(f"Expected a Dask bag, or a dataframe with a column {missing[0]!r}.")
    return frame[list(dict.fromkeys(names))]


class _Counter:
    """Each part gives its counts, and a sample of its documents to fit the probabilities to."""

    def __init__(self, settings: Settings, source: str, limit: Limit) -> None:
        self.settings, self.source, self.limit = settings, source, limit

    def examples(self, part: int, examples: Iterable[Any]) -> tuple[Tally, Sample]:
        sample = Sample(self.limit, seed=part)
        checked = map(check_example, sample.tap(examples))
        return count_all(checked, self.settings, self.source), sample

    def rows(
        self, part: int, frame: Any, text: str, label: str, id: str | None, fields: Sequence[str]
    ) -> tuple[Tally, Sample]:
        labels = (_label(cell, self.settings.multilabel) for cell in _cells(frame[label]))
        ids = [map(as_text, _cells(frame[id]))] if id else []
        rows = list(zip(_documents(frame, text, fields), labels, *ids, strict=True))
        tally, sample = self.examples(part, (row for row in rows if row[1] is not None))
        tally.skipped += sum(row[1] is None for row in rows)
        return tally, sample

    def merge(self, parts: Iterable[tuple[Tally, Sample]]) -> tuple[Tally, Sample]:
        merged, drawn = Tally(), Sample(self.limit)  # new ones: Dask may need the inputs again
        for tally, sample in parts:
            merged.merge(tally)
            drawn.merge(sample)
        return merged, drawn


def _label(cell: object, multilabel: bool) -> Labelling | None:
    if isinstance(cell, str) and cell.startswith(("['", "('", "{'")):
        raise InputError(
            f"Dask has turned a list of labels into the text {cell[:50]}. Before you make the "
            'dataframe, call dask.config.set({"dataframe.convert-string": False}).'
        )
    return label_of_cell(cell, multilabel)


def _classify_texts(
    texts: Iterable[Any], nb: Classifier, threshold: float | None
) -> list[Prediction]:
    return list(nb.classify_many(texts, min_probability=threshold))


def _classify_rows(
    frame: Any,
    nb: Classifier,
    text: str,
    fields: Sequence[str],
    multilabel: bool,
    threshold: float | None,
    types: dict[str, Any],
) -> Any:
    answers = _classify_texts(_documents(frame, text, fields), nb, threshold)
    return frame.assign(
        predicted_label=[answer.labels if multilabel else answer.label for answer in answers],
        probability=[answer.probability or None for answer in answers],
    ).astype(types)


def _documents(frame: Any, text: str, fields: Sequence[str]) -> Iterator[Document]:
    for cell, *values in zip(*(_cells(frame[name]) for name in (text, *fields)), strict=True):
        yield from_columns([cell], dict(zip(fields, values, strict=True)))


def _cells(column: Any) -> Iterable[object]:
    cells: Iterable[object] = column.astype(object).where(column.notna(), None)
    return cells
