"""The command that stands in a mail system's way of delivery, and so may lose nothing."""

import sys
from typing import Any

from typer import Exit
from typer.core import TyperCommand

from sqlnb import formats
from sqlnb.cli import options
from sqlnb.cli.options import Target
from sqlnb.cli.terminal import discard_output, say
from sqlnb.predict import leaning

TRY_AGAIN = 75  # EX_TEMPFAIL, on which a mail system keeps the message in its queue


def filter_(
    target: Target,
    min_probability: options.MinProbability = None,
    method: options.Method = None,
    base: options.Base = None,
) -> None:
    """Copy a message from standard input to standard output, with an X-Sqlnb header added.

    If anything fails, the message is copied unchanged and the exit status is 75.
    """
    message = sys.stdin.buffer.read()
    try:
        nb = target.trained(method, base=base)
        hints = formats.Hints(fields=leaning.settings_in_use(nb.model).fields)
        document = formats.message_document(message, hints)
        answer = nb.classify(document, min_probability=min_probability)
        details = f"probability={answer.probability:.2f}"
        if answer.reason not in (None, "unsure"):
            details += f"; reason={answer.reason}"
        labels = answer.labels or ["unsure" if answer.reason else "none"]
        message = formats.with_verdict(message, labels, details)
    except (Exception, KeyboardInterrupt) as error:
        raise _passed_through(message, error) from None
    _write(message)


class FilterCommand(TyperCommand):
    """A mistyped option in a recipe must not lose mail either."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except Exception as error:
            if isinstance(error, Exit) or ctx.resilient_parsing or sys.stdin.isatty():
                raise
            raise _passed_through(sys.stdin.buffer.read(), error) from None


def _passed_through(message: bytes, error: BaseException) -> Exit:
    _write(message)
    cause = error.format_message() if hasattr(error, "format_message") else str(error)
    say(f"Error: {cause or type(error).__name__}")
    return Exit(TRY_AGAIN)


def _write(message: bytes) -> None:
    try:
        sys.stdout.buffer.write(message)
        sys.stdout.buffer.flush()
    except OSError as error:
        discard_output()
        say(f"Error: Cannot write the message: {error.strerror}.")
        raise Exit(TRY_AGAIN) from None
