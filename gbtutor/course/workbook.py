"""Learner copies: the lessons with their solutions taken out."""

import re
from contextlib import suppress
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from gbtutor.course import sources

STUB = r"\1raise NotImplementedError  # replace this line with your answer"
MANUAL = re.compile(r"\[([^]]+)\]\(\.\./(docs/\S+?)\)")  # JupyterLab cannot reach past the workbook


def learner_copy(lesson: str) -> NotebookNode:
    notebook = sources.read(lesson)
    for cell in notebook.cells:
        cell.source = sources.SOLUTION.sub(STUB, cell.source)
        cell.source = MANUAL.sub(r"\1 (`\2` in the project's folder)", cell.source)
    return notebook


def fill(folder: Path) -> list[Path]:
    """Write the lessons that `folder` lacks, and return their paths. Nothing is overwritten."""
    folder.mkdir(parents=True, exist_ok=True)
    written = []
    for number, source in sources.lessons().items():
        path, text = folder / f"{source.stem}.ipynb", nbformat.writes(learner_copy(number))
        with suppress(FileExistsError), path.open("x", encoding="utf-8") as file:
            file.write(text + "\n")
            written.append(path)
    return written
