"""Read an export into a model: all of it, or none."""

import os
from collections import defaultdict
from typing import IO

from sqlnb.errors import InputError, ModelError
from sqlnb.learn import pending, training, writing
from sqlnb.learn.spool import Spool
from sqlnb.manage.export_file import ExportFile
from sqlnb.model import Model
from sqlnb.settings import Settings
from sqlnb.store import labels, weights
from sqlnb.store.catalog import ModelRow
from sqlnb.store.connection.database import Store


def import_(
    model: Model, path: str | os.PathLike[str] | IO[bytes], *, merge: bool, replace: bool
) -> None:
    if merge and replace:
        raise InputError("Choose one of merge and replace.")
    file = ExportFile(path)
    spool = Spool(file.tallies())
    settings = model.wishes.for_stored(file.name, file.settings)
    if settings.base == model.name:
        settings = settings._replace(base=None)
    with pending.locked(model, settings) as (store, row):
        is_whole = replace or not row.vocabulary
        if is_whole:
            training.reset(store, row, settings)
            row.calibration = file.calibration
        else:
            _check_merge(model, row, settings, merge)
        row.label_columns = file.label_columns | row.label_columns
        row.fields = sorted({*row.fields, *settings.fields})
        # Weights do not add up as counts do, so in a merge the model keeps and trains its own.
        if writing.apply(model, store, row, spool, stepping=not is_whole):
            raise ModelError(
                f"Cannot merge: the file and model {model.name!r} hold documents with the "
                "same ids. Forget them in one of the two."
            )
        if is_whole:
            _set_weights(store, row, file)
            row.unfitted = 0  # the fit came with them


def _check_merge(model: Model, row: ModelRow, settings: Settings, merge: bool) -> None:
    if not merge:
        raise ModelError(
            f"Model {model.name!r} exists. Import under another name with --model, "
            "or use --merge or --replace."
        )
    ours, theirs = row.settings().tokenizer, settings.tokenizer
    if ours != theirs:
        raise ModelError(
            f"Cannot merge: model {model.name!r} uses the tokenizer {ours.name!r} (version "
            f"{ours.version}) and the file {theirs.name!r} (version {theirs.version})."
        )
    if row.multilabel != settings.multilabel:
        raise ModelError("Cannot merge a multilabel model with one that takes one label.")


def _set_weights(store: Store, row: ModelRow, file: ExportFile) -> None:
    ids = {name: label.id for name, label in labels.by_name(store, row).items()}
    if file.clocks:
        clocks = [(ids[name], *figures) for name, figures in file.clocks.items() if name in ids]
        weights.set_labels(store, row, clocks)
    for page in file.adjustments.drain():
        by_label_id: dict[str, dict[str, float]] = defaultdict(dict)
        for token, label, adjustment in page:
            by_label_id[str(ids.get(label, 0))][token] = adjustment
        weights.set_adjustments(store, row, by_label_id)
    if file.adjustments and weights.has_strays(store, row):
        raise InputError("The export was altered: it adjusts a count that it does not hold.")
