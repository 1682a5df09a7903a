"""A dataset's files, fetched from their publisher when they are not in its folder."""

import logging
import shutil
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from semae.core.atomic_files import lock_path
from semae.core.checksums import file_checksum
from semae.core.errors import SemaeError, describe, reading
from semae.core.output import write_text
from semae.data.sources.source import Source, data_folder

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RemoteFile:
    name: str  # its path in the dataset's folder
    url: str
    check: Callable[[Path], object]  # raises unless the file has the expected content
    archive: str | None = None  # the zip that `url` serves, if it serves one


@dataclass(kw_only=True)
class Published(Source):
    path: str | None = None
    download: bool = True
    mirror: str | None = None  # a server that has the publishers' files under their own names

    def location(self, default: str) -> Path:
        path = Path(self.path).expanduser() if self.path else data_folder() / default
        if self.path and path.suffix and not path.exists():
            raise SemaeError(f"{path}: no such file or folder.")
        return path

    def fetch(self, folder: Path, remote: RemoteFile) -> Path:
        for path in (folder / remote.name, folder / PurePosixPath(remote.name).name):
            if path.exists():
                check_unchanged(path)
                return path
        target = folder / remote.name
        try:
            if not self.download and not (remote.archive and (folder / remote.archive).exists()):
                raise SemaeError("data.download is false")
            target.parent.mkdir(parents=True, exist_ok=True)
            with open_staging_directory(folder) as staging_directory:
                if not target.exists():
                    self.obtain(folder, remote, staging_directory).replace(target)
                    write_text(receipt_of(target), f"{file_checksum(target)} {stamp_of(target)}")
        except (OSError, SemaeError) as error:
            inside = f" (it is inside {remote.archive})" if remote.archive else ""
            raise SemaeError(
                f"{target} is missing. Get {target.name} from {remote.url}{inside} and put it there.\n"
                f"It could not be fetched: {describe(error)[:300]}"
            ) from None
        return target

    def obtain(self, folder: Path, remote: RemoteFile, scratch: Path) -> Path:
        file = scratch / PurePosixPath(remote.name).name
        if remote.archive is None:
            self.transfer(remote.url, file)
        else:
            archive = folder / remote.archive
            if not archive.exists():
                self.transfer(remote.url, scratch / remote.archive)
                with reading(remote.archive):
                    zipfile.ZipFile(scratch / remote.archive).close()
                (scratch / remote.archive).replace(archive)
            extract(archive, file)
        with reading(file.name):
            remote.check(file)
        return file

    def transfer(self, url: str, file: Path) -> None:
        import pooch

        url = f"{self.mirror.rstrip('/')}/{file.name}" if self.mirror else url
        log.info("Downloading %s", url)
        pooch.HTTPDownloader(progressbar=True, chunk_size=2**20)(url, str(file), None)


@contextmanager
def open_staging_directory(dataset_directory: Path) -> Iterator[Path]:
    """It has a fixed name, so that the next download removes what a killed one left."""
    staging_directory = dataset_directory / ".download"
    with lock_path(staging_directory):
        shutil.rmtree(staging_directory, ignore_errors=True)
        staging_directory.mkdir()
        try:
            yield staging_directory
        finally:
            shutil.rmtree(staging_directory, ignore_errors=True)


def receipt_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.checksum")


def stamp_of(path: Path) -> str:
    return f"{path.stat().st_size}-{path.stat().st_ctime_ns}"


def check_unchanged(path: Path) -> None:
    """A download that has been touched since may be damaged, or the user's own, so it is not replaced."""
    if (receipt := receipt_of(path)).exists():
        checksum, _, stamp = receipt.read_text(encoding="latin1").partition(" ")
        if stamp != stamp_of(path) and checksum != file_checksum(path):
            raise SemaeError(
                f"{path} has changed since it was downloaded. Delete it to fetch it again, "
                f"or {receipt} to keep it."
            )


def extract(archive: Path, file: Path) -> None:
    with reading(archive), zipfile.ZipFile(archive) as opened:
        members = [name for name in opened.namelist() if PurePosixPath(name).name == file.name]
        if not members:
            raise SemaeError(f"it holds no {file.name}.")
        with opened.open(members[0]) as member, file.open("wb") as copy:
            shutil.copyfileobj(member, copy)
