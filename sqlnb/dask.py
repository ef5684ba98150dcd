"""Train and classify on a Dask cluster. Needs the `dask` extra.

Workers only count; the client writes their merged counts in one transaction. So a task that
Dask runs twice never counts twice, and a worker needs no access to the database to train.
"""

from collections.abc import Callable, Iterable
from typing import Any

from sqlnb.classifier import Classifier
from sqlnb.errors import Error, InputError
from sqlnb.learn import training
from sqlnb.learn.spool import Spool, pieces
from sqlnb.learn.tally import Tally, count_all
from sqlnb.learn.training import Trained
from sqlnb.predict.prediction import Prediction
from sqlnb.text.example import check_example
from sqlnb.text.tokenizers import tokenizer_named
from sqlnb.values import as_text, check_source

try:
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
    source: str = "",
    replace: bool = False,
) -> Trained:
    """Learn a bag of (text, label[, id]), or these columns of a dataframe: all of it or none.

    A dataframe's rows with no label are skipped.
    """
    model = nb._model
    settings = model.settings_of(model.find(), replacing=replace)
    count: Callable[..., Tally] = _count_examples
    if not isinstance(data, Bag):
        count, data = _count_rows, _columns(data, text, label, *([id] if id else []))
    tallies = [
        delayed(count)(part, settings.tokenizer.name, check_source(source))
        for part in data.to_delayed()
    ]
    while len(tallies) > 1:  # in order, so that the last word on an id is the input's last
        tallies = [
            delayed(_merge)(tallies[at : at + _FAN_IN]) for at in range(0, len(tallies), _FAN_IN)
        ]
    return training.write(model, settings, Spool(pieces(tallies[0].compute())), replace=replace)


def classify(
    nb: Classifier, data: Any, *, text: str = "text", min_probability: float | None = None
) -> Any:
    """Lazily: a bag of texts as a bag of predictions, or a dataframe with two more columns.

    Each worker opens the database itself, so `nb` needs a path or URL that they can all reach.
    """
    if not nb._model.database.is_shareable:
        raise InputError("Workers cannot share this database; give the Classifier a path or URL.")
    nb._model.require()
    if isinstance(data, Bag):
        return data.map_partitions(_classify_texts, nb, min_probability)
    _columns(data, text)
    if taken := {"predicted_label", "probability"}.intersection(data.columns):
        raise InputError(f"The dataframe already has a column {taken.pop()!r}; rename it.")
    meta = _classify_rows(data._meta, nb, text, min_probability)
    return data.map_partitions(_classify_rows, nb, text, min_probability, meta=meta)


def _columns(frame: Any, *names: str) -> Any:
    if missing := [name for name in names if name not in getattr(frame, "columns", ())]:
        raise InputError(f"Expected a Dask bag, or a dataframe with a column {missing[0]!r}.")
    return frame[list(names)]


def _count_examples(examples: Any, tokenizer: str, source: str) -> Tally:
    return count_all(map(check_example, examples), tokenizer_named(tokenizer), source, 1)


def _count_rows(frame: Any, tokenizer: str, source: str) -> Tally:
    rows = zip(*(_as_texts(frame.iloc[:, at]) for at in range(frame.shape[1])), strict=True)
    tally = _count_examples((row for row in rows if row[1].strip()), tokenizer, source)
    tally.skipped = len(frame) - tally.learned.total()
    return tally


def _merge(tallies: Iterable[Tally]) -> Tally:
    merged = Tally()  # a new one: Dask may need the inputs again
    for tally in tallies:
        merged.merge(tally)
    return merged


def _classify_texts(
    texts: Iterable[Any], nb: Classifier, threshold: float | None
) -> list[Prediction]:
    return list(nb.classify_many(texts, min_probability=threshold))


def _classify_rows(frame: Any, nb: Classifier, text: str, threshold: float | None) -> Any:
    answers = _classify_texts(_as_texts(frame[text]), nb, threshold)
    return frame.assign(
        predicted_label=[answer.label for answer in answers],
        probability=[answer.probability or None for answer in answers],
    ).astype({"predicted_label": "string", "probability": "float64"})


def _as_texts(column: Any) -> Iterable[str]:
    return map(as_text, column.astype(object).where(column.notna(), None))
