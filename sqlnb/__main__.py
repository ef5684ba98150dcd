"""Set the process up for a command, then run it."""

import gc
import io
import os
import sys


def main() -> None:
    # Collecting garbage while importing, and again at exit, would be a quarter of a short run.
    gc.set_threshold(200_000)
    # Python gives None for a stream that was closed, as by `<&-`.
    sys.stdin = sys.stdin or open(os.devnull)  # noqa: PTH123, SIM115
    sys.stderr = sys.stderr or open(os.devnull, "w")  # noqa: PTH123, SIM115
    from sqlnb.cli import app
    from sqlnb.cli.filter import TRY_AGAIN

    if sys.stdout is None:
        print(f"Error: Standard output is closed; send it to {os.devnull}.", file=sys.stderr)
        sys.exit(TRY_AGAIN if sys.argv[1:2] == ["filter"] else 1)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a terminal that lacks a script
    try:
        # On Windows, $name, %name%, ~ and * would be expanded within texts and passwords too.
        app(prog_name="sqlnb", windows_expand_args=False)
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()
