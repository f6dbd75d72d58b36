"""The command line. Each command is a module with a docstring, `add_arguments(parser)` and `run(arguments)`.

Modules whose names start with an underscore are shared by the commands. `run` returns the exit code: 0, or 1
for faults. Bad input is a PurecartError or an OSError, and gives 2.
"""

import argparse
import io
import sys
import traceback
import warnings
from collections.abc import Sequence
from importlib import import_module

from purecart.errors import PurecartError

COMMANDS = ("demo", "check", "conform", "vectors", "compile")
BAD_INPUT, INTERRUPTED = 2, 130


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="purecart", description="Exact decision trees. With no command, it runs the demo."
    )
    commands = parser.add_subparsers(metavar="COMMAND")
    for name in COMMANDS:
        module = import_module(f"{__name__}.{name}")
        summary = (module.__doc__ or "").partition("\n")[0]
        command = commands.add_parser(name, help=summary, description=module.__doc__, allow_abbrev=False)
        command.set_defaults(run=module.run)
        module.add_arguments(command)
    return parser


def main(words: Sequence[str] | None = None) -> int:
    """Run the command that `words` give, by default the program's arguments, and return its exit code."""
    arguments = _parser().parse_args((sys.argv[1:] if words is None else words) or ["demo"])
    if isinstance(sys.stdout, io.TextIOWrapper):  # a label may be in any script, and a terminal may not
        sys.stdout.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_: print(f"purecart: warning: {message}", file=sys.stderr)
        try:
            return int(arguments.run(arguments))
        except (PurecartError, OSError, ImportError) as error:  # an ImportError names the extra to install
            print(f"purecart: error: {error}", file=sys.stderr)
        except KeyboardInterrupt:
            return INTERRUPTED
        except Exception:  # Python would exit with 1, which says that the tree has faults
            traceback.print_exc()
        return BAD_INPUT
