"""Run the notebooks, then write README.md, `docs/` and the Quarto project in `build/site`."""

import click

from tools import markdown, website
from tools.execution import execute_all


@click.command(help=__doc__)
@click.option("--jobs", type=click.IntRange(1), help="Notebooks at once. By default, one a core.")
@click.option("--quick", is_flag=True, help="Keep outputs that an older package made.")
def main(jobs: int | None, quick: bool) -> None:
    execute_all(jobs, quick)
    markdown.build()
    website.build()


if __name__ == "__main__":
    main()
