"""Run benchmark suites: `python -m benchmarks [NAME ...]`.

A suite is a module of `benchmarks.suites` whose `run()` returns a DataFrame, which is saved as
`benchmarks/results/NAME.csv`.
"""

import importlib
import pkgutil
import time

import click

from benchmarks import suites
from benchmarks.harness import RESULTS

NAMES = [module.name for module in pkgutil.iter_modules(suites.__path__)]


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(NAMES))
def main(names: tuple[str, ...]) -> None:
    RESULTS.mkdir(exist_ok=True)
    for name in names or NAMES:
        start = time.perf_counter()
        frame = importlib.import_module(f"benchmarks.suites.{name}").run()
        frame.to_csv(RESULTS / f"{name}.csv", index=False, float_format="%.6g")
        click.echo(frame.to_string(index=False, float_format="{:.4g}".format))
        click.echo(f"{name}: {time.perf_counter() - start:.0f} s\n")


if __name__ == "__main__":
    main()
