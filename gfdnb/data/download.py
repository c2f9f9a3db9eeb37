"""Find a catalogue file: in ``GFDNB_DATA``, then in the cache, then by a checked download."""

import hashlib
import os
from pathlib import Path

from gfdnb._utils.paths import atomic_write, cache_dir
from gfdnb._utils.progress import progress_wanted
from gfdnb.data.catalogue import Entry, Source

CONNECT_SECONDS, READ_SECONDS = 3, 10


def blob_id(path: Path) -> str:
    """The checksum that git gives a file, as `git hash-object` prints it."""
    header = f"blob {path.stat().st_size}\0".encode()
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.sha1(header)).hexdigest()


def fetch(entry: Entry) -> Path:
    """The path of the entry's file, which is downloaded if this machine has no good copy."""
    folder = os.environ.get("GFDNB_DATA")
    if folder and (own := Path(folder).expanduser() / entry.filename).is_file():
        if not _is_intact(own, entry):
            raise ValueError(
                f"{own} has the wrong checksum: it is damaged, or another file of the same name. "
                f"Replace it from {entry.sources[0].url}, or load it as it is by giving its path."
            )
        return own
    cached = cache_dir() / "data" / entry.filename
    if cached.is_file() and _is_intact(cached, entry):
        return cached
    faults = []
    for source in entry.sources:
        if (fault := _download(source, cached)) is None:
            return cached
        faults.append(f"  {source.url} ({fault})")
    raise FileNotFoundError(
        "\n".join(
            [
                f"There is no good copy of {entry.filename} on this machine. It comes from:",
                *faults,
                f"Get it from there and save it as {cached}, or in the folder that the "
                f"environment variable GFDNB_DATA names (now {folder or 'not set'}).",
            ]
        )
    )


def is_copy_of(path: Path, entry: Entry) -> bool:
    """Whether the file has the entry's name and one of its checksums."""
    checksums = {source.blob_id for source in entry.sources} - {None}
    return path.name == entry.filename and bool(checksums) and blob_id(path) in checksums


def _is_intact(path: Path, entry: Entry) -> bool:
    return is_copy_of(path, entry) or any(source.blob_id is None for source in entry.sources)


def _download(source: Source, target: Path) -> str | None:
    """Save the source as `target`. If that fails, keep nothing and return the reason."""
    if source.blob_id is None:
        return "it has to be fetched by hand, as docs/data.md describes"

    import pooch
    import requests

    downloader = pooch.HTTPDownloader(
        progressbar=progress_wanted(), chunk_size=2**16, timeout=(CONNECT_SECONDS, READ_SECONDS)
    )
    try:
        with atomic_write(target) as draft:
            downloader(source.url, draft, None)
            if blob_id(draft) != source.blob_id:
                raise ValueError("the download had the wrong checksum")
    except requests.HTTPError as error:
        return f"the server answered {str(error).partition(' for url')[0]}"
    except requests.exceptions.ChunkedEncodingError:
        return "the connection was cut"
    except requests.RequestException as error:
        return f"no connection: {type(error).__name__}"
    except OSError as error:
        return f"it could not be saved: {error.strerror}; GFDNB_CACHE names the cache's folder"
    except ValueError as error:
        return str(error)
    return None
