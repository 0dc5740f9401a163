"""The `gbtutor` command. Each subcommand imports what it needs, so that help comes at once."""

import os
import sys
import time
from pathlib import Path
from typing import Any

import click


class Commands(click.Group):
    """Report bad input in one line, without a traceback."""

    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except (ValueError, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="gbtutor")
def main() -> None:
    """A notebook course on attacking and certifying graph neural networks."""


@main.command(context_settings={"ignore_unknown_options": True})
@click.option("--folder", type=Path, default="workbook", show_default=True, help="For your copies.")
@click.option("--copy-only", is_flag=True, help="Make the copies, but do not start JupyterLab.")
@click.argument("jupyter_options", nargs=-1, type=click.UNPROCESSED)
def lab(folder: Path, copy_only: bool, jupyter_options: tuple[str, ...]) -> None:
    """Put learner copies of the lessons in a folder, and open JupyterLab there.

    A copy that is already there is never touched. Other options, such as --no-browser or
    --port=8890, go to JupyterLab.
    """
    from gbtutor.course import sources, workbook

    written = workbook.fill(folder)
    kept = len(sources.lessons()) - len(written)
    click.echo(f"{folder}: {len(written)} new lessons, {kept} of yours left as they are.")
    if not copy_only:
        from jupyterlab.labapp import LabApp

        tour = f"/lab/tree/{sources.find('00').stem}.ipynb"
        where = [f"--ServerApp.root_dir={folder.resolve()}", f"--LabApp.default_url={tour}"]
        LabApp.launch_instance([*where, *jupyter_options])


@main.command()
@click.argument("lesson")
@click.option("-p", "--parameter", "pairs", nargs=2, multiple=True, metavar="NAME VALUE")
@click.option("--out", type=Path, help="The executed notebook.  [default: a new file in runs/]")
@click.option("--overwrite", is_flag=True, help="Replace --out if it exists.")
def run(lesson: str, pairs: tuple[tuple[str, str], ...], out: Path | None, overwrite: bool) -> None:
    """Execute a lesson with other parameters, and print its results.

    For example: gbtutor run 04 -p dataset bitcoin -p seed 3
    """
    from gbtutor.course import parameters, sources
    from gbtutor.data.download import fetch
    from gbtutor.data.registry import REAL

    source = sources.find(lesson)
    if len(dict(pairs)) < len(pairs):
        raise ValueError("A parameter is given twice; give each once.")
    values = parameters.from_text(lesson, dict(pairs))
    if out is not None and out.suffix != ".ipynb":
        raise ValueError(f"--out must name a notebook ending in .ipynb, not {out}")
    if out is not None and out.exists() and not overwrite:
        raise ValueError(f"{out} exists. Choose another name, or add --overwrite to replace it.")
    if (name := values.get("dataset", "").lower()) in REAL:
        fetch(name)

    from papermill import PapermillExecutionError

    from gbtutor.course import running
    from gbtutor.course.lesson import rounded

    out = out or Path("runs", f"{source.stem}-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}.ipynb")
    try:
        notebook = running.execute(sources.read(lesson), values, out, sys.stderr.isatty())
    except PapermillExecutionError as error:
        raise ValueError(f"{error.evalue}\n({error.ename}; the run so far is in {out})") from error
    results = running.results(notebook)
    for name, value in results.items():
        click.echo(f"{name:<{max(map(len, results))}}  {rounded(value)}")
    click.echo(f"The executed notebook is {out}")


@main.command()
@click.argument("datasets", nargs=-1, metavar="[NAME_OR_PATH]...")
def data(datasets: tuple[str, ...]) -> None:
    """List the data sets, or download, verify and describe the ones given."""
    from gbtutor.course import catalogue

    for dataset in datasets:
        click.echo(catalogue.summary(dataset))
    if not datasets:
        click.echo(catalogue.listing())


@main.command()
@click.argument("lessons", nargs=-1)
def build(lessons: tuple[str, ...]) -> None:
    """For authors: execute notebooks/source/ into notebooks/ (all lessons, or those given)."""
    from gbtutor.course import running, sources

    for lesson in lessons or sources.lessons():
        start = time.perf_counter()
        click.echo(f"{running.build(lesson).name}: {time.perf_counter() - start:.0f} s")
