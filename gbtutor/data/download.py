"""Finding, downloading and verifying the files of a real data set."""

import os
from pathlib import Path

import pooch

from gbtutor.data.registry import REAL, DataError


def cache_folder() -> Path:
    return Path(os.environ.get("GBTUTOR_CACHE") or pooch.os_cache("gbtutor"))


def locate(name: str) -> Path | None:
    """The folder that holds every file of a data set, verified, or None. Never downloads."""
    checksums = REAL[name].checksums
    for folder in filter(None, [os.environ.get("GBTUTOR_DATA"), cache_folder()]):
        present = [path for file in checksums if (path := Path(folder, file)).is_file()]
        for path in present:
            if pooch.file_hash(str(path)) != checksums[path.name]:
                raise DataError(
                    f"{path} is damaged or incomplete: its SHA-256 is not {checksums[path.name]}. "
                    f"Delete it, or replace it with {REAL[name].address(path.name)}"
                )
        if len(present) == len(checksums):
            return Path(folder)
    return None


def fetch(name: str) -> Path:
    """The folder that holds the verified files of a data set, downloading them if need be."""
    if folder := locate(name):
        return folder
    pooch.get_logger().setLevel("WARNING")
    for file, checksum in REAL[name].checksums.items():
        address = REAL[name].address(file)
        try:
            # pooch downloads to a temporary name, and keeps the file only if its hash matches.
            pooch.retrieve(address, checksum, fname=file, path=cache_folder())
        except (OSError, ValueError) as error:
            damaged = not isinstance(error, OSError)
            cause = "it arrived damaged and was thrown away" if damaged else type(error).__name__
            raise DataError(
                f"Could not download {file} ({cause}). Get it from {address} and put it in "
                f"{os.environ.get('GBTUTOR_DATA') or cache_folder()}"
            ) from error
    return cache_folder()
