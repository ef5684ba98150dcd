"""Set the process up for a command, then run it."""

import gc
import io
import sys


def main() -> None:
    # Collecting garbage while importing, and again at exit, would be a quarter of a short run.
    gc.set_threshold(200_000)
    from sqlnb.cli import app

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a terminal that lacks a script
    try:
        app(prog_name="sqlnb")
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()
