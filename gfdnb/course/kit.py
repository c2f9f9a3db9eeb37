"""Build a course from the lessons: student copies, instructor copies and the book."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from gfdnb._utils.paths import atomic_write
from gfdnb.course.book import Chapter, book_files
from gfdnb.course.copies import without_answers, without_outputs
from gfdnb.course.links import relink
from gfdnb.course.runs import read_records
from gfdnb.lesson.sources import RECORD, Source, shipped

MANIFEST = ".gfdnb-course.json"


def build_course(
    sources: Sequence[Source],
    out: Path,
    run: Path | None = None,
    solutions: bool = False,
    overwrite: bool = False,
    report: Callable[[str], None] = print,
) -> None:
    """Write student/, instructor/ and book/ into `out`.

    The book shows the results of `run`, by default outputs/paper, and has the answers only if
    `solutions` is set. A file that someone has edited is replaced only if `overwrite` is set.
    """
    run = run or _reference_run()
    if run and not (run / RECORD).is_file():
        raise ValueError(f"{run} has no {RECORD}. Give --run a folder that `gfdnb run` wrote.")
    solved = {source.name: without_outputs(nbformat.read(source.path, 4)) for source in sources}
    blank = {name: _student_copy(name, notebook) for name, notebook in solved.items()}
    chapters = [_chapter(name, notebook, run, solutions) for name, notebook in solved.items()]
    manual = _manual()
    parts = {
        "student": _notebook_files(blank, manual),
        "instructor": _notebook_files(solved, manual),
        "book": book_files(chapters, manual),
    }
    files = {f"{part}/{path}": data for part in parts for path, data in parts[part].items()}
    _write(files, out, overwrite)

    answers = "with" if solutions else "without"
    report(f"Student notebooks, without answers: {out / 'student'}")
    report(f"Instructor notebooks, with answers: {out / 'instructor'}")
    report(f"The book, {answers} answers: {out / 'book' / 'index.html'}")
    if run is None:
        report(
            "The book shows no results, because there is no outputs/paper here. Execute the "
            "lessons with `gfdnb run --out outputs/mine`, then add --run outputs/mine."
        )
        return
    report(f"The book shows the results in {run}. Choose another run with --run DIR.")
    if missing := [chapter.name for chapter in chapters if chapter.record is None]:
        report(f"These failed or are not in that run, and show no results: {', '.join(missing)}")


def _reference_run() -> Path | None:
    """outputs/paper in the working directory, or else in the checkout."""
    folders = (Path("outputs/paper"), shipped("outputs") / "paper")
    return next((folder for folder in folders if (folder / RECORD).is_file()), None)


def _student_copy(name: str, notebook: NotebookNode) -> NotebookNode:
    try:
        return without_answers(notebook)
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None


def _chapter(name: str, notebook: NotebookNode, run: Path | None, solutions: bool) -> Chapter:
    record = read_records(run).get(name) if run else None
    if run and record and record["status"] == "ok":
        notebook = nbformat.read(run / f"{name}.ipynb", 4)
    else:
        record = None
    return Chapter(name, notebook if solutions else _student_copy(name, notebook), record)


def _manual() -> dict[str, bytes]:
    folder = shipped("docs")
    paths = (path for path in folder.rglob("*") if path.suffix in (".md", ".png", ".svg"))
    return {
        path.relative_to(folder.parent).as_posix(): path.read_bytes()
        for path in sorted(paths)
        if ".ipynb_checkpoints" not in path.parts
    }


def _notebook_files(
    notebooks: Mapping[str, NotebookNode], manual: Mapping[str, bytes]
) -> dict[str, bytes]:
    """The notebooks and the manual, in a folder that can be handed out on its own."""
    places = {f"notebooks/{name}.ipynb": f"{name}.ipynb" for name in notebooks}
    places |= {path: path for path in manual}
    files = {
        path: relink(data.decode(), path, places).encode() if path.endswith(".md") else data
        for path, data in manual.items()
    }
    for name, original in notebooks.items():
        notebook = without_outputs(original)
        for cell in notebook.cells:
            if cell.cell_type == "markdown":
                cell.source = relink(cell.source, f"notebooks/{name}.ipynb", places)
        files[f"{name}.ipynb"] = (nbformat.writes(notebook) + "\n").encode()
    return files


def _write(files: Mapping[str, bytes], out: Path, overwrite: bool) -> None:
    """Replace the last build's files, which the manifest tells from those that a person changed."""
    if out.is_file():
        raise ValueError(f"--out must be a folder, but {out} is a file.")
    manifest = out / MANIFEST
    earlier = json.loads(manifest.read_bytes()) if manifest.exists() else {}
    checksums = {path: _checksum(data) for path, data in files.items()}
    found = {
        name: _checksum(path.read_bytes())
        for part in ("student", "instructor", "book")
        for path in (out / part).rglob("*")
        if (name := path.relative_to(out).as_posix()) in files or name in earlier
    }
    untouched = {path for path in found if found[path] in (earlier.get(path), checksums.get(path))}
    if (edited := sorted(files.keys() & found.keys() - untouched)) and not overwrite:
        raise ValueError(
            f"These files in {out} hold changes that would be lost: {', '.join(edited)}. "
            "Choose another folder for --out, or add --overwrite."
        )
    for stale in untouched - files.keys():
        (out / stale).unlink()
    for name, data in {**files, MANIFEST: json.dumps(checksums, indent=2).encode()}.items():
        with atomic_write(out / name) as draft:
            draft.write_bytes(data)


def _checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
