"""A run: several lessons executed into one folder, with a record of how."""

import itertools
import json
import tempfile
import textwrap
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any

lazy import joblib
lazy import nbformat

from gfdnb._utils.messages import counted, unknown
from gfdnb._utils.paths import atomic_write
from gfdnb.lesson.parameters import assign, target_of
from gfdnb.lesson.sources import RECORD, Source
lazy from gfdnb._utils import memory
lazy from gfdnb.course.execution import execute

PROFILES = ("demo", "paper")
CELL_TIMEOUT = 4 * 3600
DEMO_BYTES = 2 * 10**9  # that one lesson may take
Record = dict[str, Any]
_RECORD_LOCK = threading.Lock()


def run_lessons(
    sources: Sequence[Source],
    profile: str = "demo",
    given: Mapping[str, Any] | None = None,
    out: Path | None = None,
    timeout: int = CELL_TIMEOUT,
    overwrite: bool = False,
    report: Callable[[str], None] = print,
    jobs: int | None = None,
) -> dict[str, Record]:
    """Execute `sources` into `out`, or a new folder under outputs/, and return their records.

    Everything that can be checked is checked before the first lesson starts. A lesson that fails
    does not stop the others: its record has the status ``failed``.
    """
    given = given or {}
    settings = plan(sources, profile, given)
    jobs = min(jobs or (_jobs_that_fit() if profile == "demo" and not given else 1), len(sources))
    out = out or _new_folder(profile)
    for source in sources:
        _check_place(source, profile, out, overwrite)
    out.mkdir(parents=True, exist_ok=True)
    report(f"Running {counted(len(sources), 'lesson')} in the {profile} profile into {out}")
    for name in given:
        if others := [source.name for source in sources if not target_of(name, source.parameters)]:
            report(f"These have no parameter {name}, and run without it: {', '.join(others)}")

    def run(source: Source) -> tuple[str, Record]:
        return source.name, _run_one(source, profile, settings[source.name], out, timeout, jobs)

    records = {}
    with ThreadPool(jobs) as pool:  # threads are enough: each only waits for its kernel
        for name, record in pool.imap_unordered(run, sources) if jobs > 1 else map(run, sources):
            records[name] = record
            report(_summary(name, record))
    failed = [name for name, record in records.items() if record["status"] == "failed"]
    verdict = f"Failed: {', '.join(failed)}." if failed else "Done."
    report(f"{verdict} The notebooks, tables, figures and {RECORD} are in {out}")
    return records


def _jobs_that_fit() -> int:
    """The demo's graph is too small for a lesson to use two cores well."""
    return max(1, min(4, joblib.cpu_count(), memory.available() // DEMO_BYTES))


def plan(
    sources: Sequence[Source], profile: str, given: Mapping[str, Any]
) -> dict[str, dict[str, Any]]:
    """The values to inject into each lesson: its profile's, then those `given`."""
    if profile not in PROFILES:
        raise unknown("profile", profile, PROFILES)
    for name in given:
        if not any(target_of(name, source.parameters) for source in sources):
            raise unknown("parameter", name, (key for s in sources for key in s.parameters))
    settings = {}
    for source in sources:
        preset = source.profiles.get(profile, {})
        try:
            for name in preset.keys() - source.parameters.keys():
                raise unknown(f"{profile} profile parameter", name, source.parameters)
            values = assign(preset, source.parameters) | assign(given, source.parameters)
        except ValueError as error:
            raise ValueError(f"{source.name}: {error}") from None
        settings[source.name] = values
    return settings


def read_records(folder: Path) -> dict[str, Record]:
    """The record of each lesson that has been run into `folder`."""
    path = folder / RECORD
    if not path.exists():
        return {}
    try:
        return dict(json.loads(path.read_bytes())["lessons"])
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"{path} is not the record of a run. Choose another folder.") from error


def _new_folder(profile: str) -> Path:
    stem = f"{profile}-{datetime.now():%Y%m%d-%H%M%S}"
    for attempt in itertools.count(1):
        folder = Path("outputs", stem if attempt == 1 else f"{stem}-{attempt}")
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            continue
        break
    return folder


def _check_place(source: Source, profile: str, out: Path, overwrite: bool) -> None:
    """Refuse to replace anything but an earlier run of the same lesson."""
    if out.is_file():
        raise ValueError(f"--out must be a folder, but {out} is a file.")
    target = out / source.path.name
    earlier = read_records(out).get(source.name)
    if not target.exists():
        return
    if target.samefile(source.path):
        raise ValueError(f"{target} is the notebook being run. Choose another folder for --out.")
    if overwrite:
        return
    advice = "Choose another folder for --out, or add --overwrite."
    if earlier is None:
        raise ValueError(f"{target} exists and does not come from a run. {advice}")
    if earlier["profile"] == "paper" != profile:
        raise ValueError(f"{target} comes from the paper profile, and this is a demo run. {advice}")


def _run_one(
    source: Source, profile: str, values: dict[str, Any], out: Path, timeout: int, jobs: int
) -> Record:
    started, clock = datetime.now(UTC), time.perf_counter()
    defaults = {name: parameter.default for name, parameter in source.parameters.items()}
    # A lesson that fails or is interrupted must leave the results of an earlier run as they were.
    with tempfile.TemporaryDirectory(dir=out, prefix=".partial-") as staging:
        folder = Path(staging, source.name).absolute()
        folder.mkdir()
        result = execute(source.path, values, folder, timeout, jobs)
        record = {
            "status": "failed" if result.error else "ok",
            "profile": profile,
            "parameters": defaults | values,
            "started": started.isoformat(timespec="seconds"),
            "seconds": round(time.perf_counter() - clock, 1),
            **_take_lessons_own_record(folder),
            "stderr_lines": len(result.stderr.splitlines()),
            "stderr": result.stderr[:1000],
            "error": result.error,
        }
        failed = out / f"{source.name}.failed.ipynb"
        if result.error and read_records(out).get(source.name, {}).get("status") == "ok":
            with atomic_write(failed) as draft:
                nbformat.write(result.notebook, draft)
            return record | {"kept beside": str(failed)}
        record["files"] = _publish(folder, out)
    failed.unlink(missing_ok=True)
    with atomic_write(out / source.path.name) as draft:
        nbformat.write(result.notebook, draft)
    with _RECORD_LOCK, atomic_write(out / RECORD) as draft:
        records = dict(sorted((read_records(out) | {source.name: record}).items()))
        draft.write_text(json.dumps({"lessons": records}, indent=2) + "\n", encoding="utf-8")
    return record


def _take_lessons_own_record(folder: Path) -> Record:
    """What `Lesson.finish` wrote, if the notebook got that far."""
    path = folder / RECORD
    details = json.loads(path.read_bytes()) if path.exists() else {}
    path.unlink(missing_ok=True)
    return details


def _publish(folder: Path, out: Path) -> list[str]:
    """Move a lesson's files into `out`, in place of those of its last run, and list them."""
    stale = read_records(out).get(folder.name, {}).get("files", [])
    for path in list((out / folder.name).rglob("*")):
        if path.relative_to(out).as_posix() in stale:
            path.unlink()
    files = sorted(path.relative_to(folder.parent) for path in folder.rglob("*") if path.is_file())
    for file in files:
        (out / file).parent.mkdir(parents=True, exist_ok=True)
        (folder.parent / file).replace(out / file)
    return [file.as_posix() for file in files]


def _summary(name: str, record: Record) -> str:
    line = f"{name:<28} {record['status']:<6} {record['seconds']:>7,.1f} s"
    if (checks := record.get("checks")) and checks["total"]:
        line += f"   {checks['passed']} of {counted(checks['total'], 'self-check')} passed"
    if error := record["error"]:
        source = textwrap.indent(error["source"], "    | ", lambda _: True)
        line += f"\n  In code cell {error['cell']}:\n{source}\n  {error['message']}"
        if "kept beside" in record:
            line += (
                f"\n  The earlier run's results are kept. This one is in {record['kept beside']}"
            )
    elif record["stderr"]:
        line += "\n  It warned:\n" + textwrap.indent(record["stderr"].rstrip(), "    ")
    return line
