"""Times dtype beside its peers. A ratio is the peer's time over ours, so above 1 we are faster."""

import argparse
import importlib
import os
from pathlib import Path
from tempfile import TemporaryDirectory

import report
from environments import OFFLINE
from harness import Bench, Bound, Result
from programs import build

SUITES = sorted(path.stem for path in (Path(__file__).parent / "suites").glob("[!_]*.py"))


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"of {', '.join(SUITES)}; default: all")
    parser.add_argument("--only", default="", metavar="PATTERN", help="a regular expression for the cases")
    parser.add_argument("--build", action="store_true", help="build the Rust programs and time nothing")
    parser.add_argument("--report", action="store_true", help="rewrite the table and the chart in docs/")
    args = parser.parse_args()
    if unknown := set(args.suites) - set(SUITES):
        parser.error(f"no suite named {', '.join(sorted(unknown))}")
    if args.report and args.only:
        parser.error("--report needs every case of a suite, so it takes no --only")
    return args


def main() -> None:
    args = arguments()
    suites = {suite: importlib.import_module(f"suites.{suite}") for suite in args.suites or SUITES}
    programs = {
        suite: build("bench", getattr(module, "PROGRAM", suite), release=True)
        for suite, module in suites.items()
    }
    if args.build:
        return
    results: dict[str, list[Result | Bound]] = {suite: [] for suite in programs}
    with TemporaryDirectory(prefix="dtype-bench-") as cache:
        os.environ.update(OFFLINE, HF_HOME=cache)
        print(report.line(report.HEADINGS))
        for suite, program in programs.items():
            with TemporaryDirectory(prefix="dtype-bench-") as scratch:
                bench = Bench(Path(scratch), program, args.only)
                for result in suites[suite].run(bench):
                    print(report.line(report.cells(result)), flush=True)
                    results[suite].append(result)
            if not args.only:
                report.save(suite, results[suite])
    if not any(results.values()):
        raise SystemExit("no case matches")
    if args.report:
        report.publish({suite: report.load(suite) for suite in SUITES})


if __name__ == "__main__":
    main()
