"""Run a command, and turn bad input into one line and exit status 2.

This module imports no other library at the top, so that Ctrl-C is caught from the start.
"""

import io
import sys
import warnings
from collections.abc import Sequence
from functools import cache


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return _run(argv)
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 130  # as shells report Ctrl-C


def _run(argv: Sequence[str] | None) -> int:
    from ..text.diagnostic import message_of
    from .arguments import build_parser
    from .printing import closed_pipe_ignored, tell
    from .remedies import for_command

    try:
        arguments = build_parser().parse_args(argv)
        with warnings.catch_warnings(), closed_pipe_ignored():
            tell_once = cache(tell)
            warnings.showwarning = lambda message, *_, **__: tell_once(
                f"warning: {for_command(message_of(message))}"
            )
            return arguments.run(arguments) or 0
    except (ValueError, OSError, ModuleNotFoundError) as error:
        tell(f"error: {for_command(message_of(error))}")
        return 2
    return 0  # The reader of a pipe has closed it.
