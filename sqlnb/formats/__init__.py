"""Files in, files out. Knows no database, prints nothing, and imports parsers only on use."""

from sqlnb.formats.atomic import atomic_file
from sqlnb.formats.examples import Examples
from sqlnb.formats.json_records import json_lines
from sqlnb.formats.options import FORMATS, Options
from sqlnb.formats.output import write_rows
from sqlnb.formats.recognize import is_data_file
from sqlnb.formats.rows import Rows
from sqlnb.formats.stdin import stdin_lines
from sqlnb.formats.table import Row

__all__ = [
    "FORMATS",
    "Examples",
    "Options",
    "Row",
    "Rows",
    "atomic_file",
    "is_data_file",
    "json_lines",
    "stdin_lines",
    "write_rows",
]
