"""Executing a lesson through papermill, and reading back what it recorded."""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import nbformat
import papermill
from nbformat import NotebookNode

from gbtutor.course import sources
from gbtutor.course.lesson import MIME

WIDGET = "application/vnd.jupyter.widget-view+json"


def execute(
    notebook: NotebookNode, values: Mapping[str, Any], out: Path, progress: bool = False
) -> NotebookNode:
    """Run a notebook with these parameters and save it, as far as it got, to `out`."""
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        # papermill reads braces in a path as a template, so it only ever sees these two.
        source, result = Path(scratch, "lesson.ipynb"), Path(scratch, "result.ipynb")
        nbformat.write(notebook, source)
        try:
            papermill.execute_notebook(
                source,
                result,
                dict(values),
                kernel_name="python3",
                progress_bar=progress,
                execution_timeout=int(os.environ.get("GBTUTOR_CELL_TIMEOUT", 3600)),
                request_save_on_cell_execute=False,
                extra_arguments=["--log-level=ERROR"],
            )
        finally:
            if result.exists():
                notebook = _tidy(nbformat.read(result, as_version=4), values)
                nbformat.write(notebook, out)
    return notebook


def _tidy(notebook: NotebookNode, values: Mapping[str, Any]) -> NotebookNode:
    """Drop what only made sense in the live kernel: widgets, timings and scratch paths."""
    notebook.metadata = NotebookNode(
        kernelspec=sources.KERNEL, gbtutor={"parameters": dict(values)}
    )
    for cell in notebook.cells:
        tags = cell.metadata.get("tags")
        cell.metadata = NotebookNode({"tags": tags} if tags else {})
        if cell.cell_type == "code":
            cell.outputs = [out for out in cell.outputs if WIDGET not in out.get("data", {})]
    return notebook


def records(notebook: NotebookNode, kind: str) -> list[dict[str, Any]]:
    """The stored outputs of one kind ("results", "exercise" or "claim"), in order."""
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    stored = [output.get("data", {}).get(MIME, {}) for output in outputs]
    return [record for record in stored if kind in record]


def results(notebook: NotebookNode) -> dict[str, Any]:
    """Everything that an executed lesson passed to `lesson.record`."""
    return {k: v for record in records(notebook, "results") for k, v in record["results"].items()}


def build(lesson: str) -> Path:
    """Run a lesson's source at its defaults, and replace its notebook if every claim holds."""
    os.environ["GBTUTOR_STRICT"] = "1"
    path = sources.NOTEBOOKS / f"{sources.find(lesson).stem}.ipynb"
    with tempfile.TemporaryDirectory() as scratch:
        nbformat.write(execute(sources.read(lesson), {}, Path(scratch, path.name)), path)
    return path
