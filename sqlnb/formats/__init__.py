"""Files in, files out. Knows no database, prints nothing, and loads a module when it is used.

`Examples` reads files to learn from, and `Rows` a file to classify. Both open each file with a
`Reader`, so that a document is the same whatever it is read for.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sqlnb.formats.detect.format import is_data_file as is_data_file
    from sqlnb.formats.hints import FORMATS as FORMATS
    from sqlnb.formats.hints import Hints as Hints
    from sqlnb.formats.label_cells import given_label as given_label
    from sqlnb.formats.labelled import Examples as Examples
    from sqlnb.formats.labelled import Place as Place
    from sqlnb.formats.piped import message_document as message_document
    from sqlnb.formats.piped import piped_documents as piped_documents
    from sqlnb.formats.piped import single_document as single_document
    from sqlnb.formats.read.json_records import json_lines as json_lines
    from sqlnb.formats.rows import Rows as Rows
    from sqlnb.formats.write.answers import write_answers as write_answers
    from sqlnb.formats.write.atomic import atomic_file as atomic_file
    from sqlnb.formats.write.output import write_table as write_table
    from sqlnb.formats.write.verdict import with_verdict as with_verdict

_MODULE_OF = {
    "is_data_file": "detect.format",
    "FORMATS": "hints",
    "Hints": "hints",
    "given_label": "label_cells",
    "Examples": "labelled",
    "Place": "labelled",
    "message_document": "piped",
    "piped_documents": "piped",
    "single_document": "piped",
    "json_lines": "read.json_records",
    "Rows": "rows",
    "write_answers": "write.answers",
    "atomic_file": "write.atomic",
    "write_table": "write.output",
    "with_verdict": "write.verdict",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
