"""Build, test and rerun the book. The first use creates .venv and installs what it needs."""

import argparse
import subprocess
import sys

from builder import ROOT, BuildError, environment

EVERYTHING = ("book", "dask", "dev", "peers")
COMMANDS = {
    "setup": ("install everything that the other commands need", EVERYTHING),
    "book": ("run every notebook and build the site in _build/html", ("book",)),
    "publish": ("build the site afresh, and fail without the real data", ("book",)),
    "test": ("run the tests; further arguments go to pytest", EVERYTHING),
    "run": ("run one notebook, with other parameters if you like", ("book",)),
    "page": ("build one page, check it in Chromium and photograph it", ("book", "dev")),
    "reproduce": ("compute book/results from nothing; resumable", ("book", "peers")),
    "rekey": ("move stored rows to the key of a function that was only tidied", ("book", "peers")),
    "check": ("build strictly, replay stored rows, browse, run the quick profiles", EVERYTHING),
}


def parse(arguments: list[str]) -> argparse.Namespace:
    """Read the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    subparsers = parser.add_subparsers(dest="command", required=True)
    commands = {
        name: subparsers.add_parser(name, help=text) for name, (text, _) in COMMANDS.items()
    }
    for name in ("run", "page"):
        add = commands[name].add_argument
        add("name", help="such as soconvesn/4_3_sorn_effects")
        add(
            "-p",
            nargs=2,
            action="append",
            default=[],
            metavar=("NAME", "VALUE"),
            help="a parameter",
        )
        add("-y", action="append", default=[], metavar="YAML", help="parameters, as `name: value`")
    commands["page"].add_argument("--phone", action="store_true", help="use a narrow window")
    commands["page"].add_argument("--dark", action="store_true", help="use the dark theme")
    commands["reproduce"].add_argument(
        "names", nargs="*", help="only these notebooks, and only the rows that are not yet stored"
    )
    commands["rekey"].add_argument("names", nargs="+", help="the notebooks that were edited")
    commands["check"].add_argument(
        "--minutes", type=float, help="replay only cheap points, and start no quick run after this"
    )
    if arguments[:1] == ["test"]:
        return argparse.Namespace(command="test", rest=arguments[1:])
    return parser.parse_args(arguments)


def main(arguments: list[str]) -> int:
    """Carry out a command, in the right environment, and return its exit status."""
    options = parse(arguments)
    if python := environment.interpreter(COMMANDS[options.command][1]):
        return subprocess.run([python, __file__, *arguments]).returncode
    if options.command == "test":
        return subprocess.run([sys.executable, "-m", "pytest", *options.rest], cwd=ROOT).returncode

    from builder import commands, parameters

    given: dict[str, object] = {}
    if options.command in ("run", "page"):
        for text in options.y:
            given |= parameters.from_yaml(text)
        given |= dict(options.p)
    # No `match` here: Python 3.9 must be able to read this file, to be told that it is too old.
    if options.command == "run":
        commands.run(options.name, given)
    elif options.command == "page":
        commands.page(options.name, given, options.phone, options.dark)
    elif options.command == "check":
        commands.check(options.minutes)
    elif options.command in ("reproduce", "rekey"):
        getattr(commands, options.command)(options.names)
    else:
        getattr(commands, options.command)()
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except BuildError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
