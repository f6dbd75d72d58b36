"""Run the conformance suite against an executable.

For each case it is run anew. It reads the case as JSON from standard input, and writes a tree as JSON, or
null to decline. The command exits with 0 if every law holds, 1 if not, and 2 for bad input.
"""

import shutil
import signal
import sys
from argparse import ArgumentParser, Namespace
from functools import partial

import purecart.testing as pt
from purecart._support import options
from purecart.cli import _options
from purecart.cli._documents import case, dumps
from purecart.cli._programs import Program
from purecart.errors import OptionError
from purecart.testing.failures import advice, described, held
from purecart.testing.laws import OF_PREDICTORS

LAWS = {law.__name__: law for law in pt.LAWS if law not in OF_PREDICTORS}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("program", nargs="+", help="the executable and its arguments, after --")
    parser.add_argument(
        "--law", action="append", choices=LAWS, metavar="LAW", help=f"some of {', '.join(LAWS)}"
    )
    parser.add_argument("--timeout", type=float, default=20, help="the seconds for one run (%(default)s)")
    parser.add_argument("--max-failures", type=int, help="stop once so many are found and shrunk")
    parser.add_argument("--json", action="store_true", help="write the report as JSON")
    _options.add_cases(parser)
    _options.add_conventions(parser)


def run(arguments: Namespace) -> int:
    if not shutil.which(name := arguments.program[0]):
        raise OptionError(f"{name!r} is no executable: for one in this folder, write ./ before its name")
    conventions = _options.conventions_of(arguments)
    read = partial(_options.IMPORTERS[arguments.form], conventions=conventions)
    program = Program(arguments.program, options.real("--timeout", arguments.timeout, 1e-3), read)
    # By default the signal would end Python at once, and leave the program running.
    previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        outcome = pt.check_learner(
            program,
            laws=[LAWS[name] for name in arguments.law or LAWS],
            tables=_options.scope_of(arguments),
            vary=_options.vary_of(arguments),
            recipe=_options.recipe_of(arguments),
            examples=arguments.examples,
            seed=arguments.seed,
            max_failures=arguments.max_failures,
        )
    finally:
        signal.signal(signal.SIGTERM, previous)
    print(_as_json(outcome) if arguments.json else _as_text(outcome))
    return int(not outcome.ok)


def _as_text(outcome: pt.Conformance) -> str:
    failures = (described(one, dumps(case(one.table, one.recipe)), "--json") for one in outcome.failures)
    how = "--tasks, --kinds, --no-gaps, --no-weights and --vary"
    return "\n".join([*held(outcome), *failures, *advice(outcome, how)])


def _as_json(outcome: pt.Conformance) -> str:
    failures = [
        {"law": one.law, "kind": one.kind, "problem": one.problem, "case": case(one.table, one.recipe)}
        for one in outcome.failures
    ]
    return dumps({"ok": outcome.ok, "passes": dict(outcome.passes), "failures": failures})
