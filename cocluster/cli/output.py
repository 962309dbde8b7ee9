"""The folder that `cocluster run` writes, which holds the results of one run only."""

import hashlib
import shutil
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from pydantic import TypeAdapter, ValidationError

from cocluster.errors import InputError, TooLargeError
from cocluster.export.catalogue import EXPORTS
from cocluster.export.subject import ExportSubject
from cocluster.export.tables import further_tables, write_csv

FIGURES = "figures"
RECORD = ".cocluster-run.json"
"""The digest of each file that the last run wrote. A name alone would not tell its files from the user's."""

_DIGESTS = TypeAdapter(dict[str, str])


def check_inputs_survive(inputs: list[Path], out: Path, names: list[str]) -> None:
    """Refuse to write these names if one of them is an input."""
    for path in (out / name for name in names):
        if _is_among(path, inputs):
            raise InputError(f"The results would overwrite {path}, which is an input. Choose another --out.")


def write_results(subject: ExportSubject, out: Path, images: bool, inputs: list[Path]) -> None:
    """Write all the files before replacing any, so that a failure leaves no mixture of two runs."""
    out.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=out, prefix=".staged-") as folder:
        staged = Path(folder)
        for name, export in EXPORTS.items():
            try:
                export.write(subject, staged / name)
            except TooLargeError as error:
                click.echo(f"Note: {name} was not written. {error}")
        for name, table in further_tables(subject).items():
            write_csv(table, staged / f"{name}.csv")
        has_figures = images and _draw(subject, staged / FIGURES)
        written = {name: _digest(path) for name, path in _files(staged).items()}
        check_inputs_survive(inputs, out, [*written])
        if has_figures:
            (out / FIGURES).mkdir(exist_ok=True)
        _remove_earlier(out, written, inputs)
        for name in written:
            # The figures' folder may be a link to another disk.
            (shutil.move if "/" in name else Path.replace)(staged / name, out / name)
        (out / RECORD).write_bytes(_DIGESTS.dump_json(written, indent=1))
    click.echo(f"Wrote {', '.join(name for name in written if '/' not in name)} to {out}")
    if has_figures:
        click.echo(f"Wrote each figure as SVG and PNG to {out / FIGURES}")


def _draw(subject: ExportSubject, folder: Path) -> bool:
    from cocluster.export.images import NoBrowserError, write_images

    try:
        write_images(subject, folder)
    except NoBrowserError as error:
        shutil.rmtree(folder, ignore_errors=True)
        click.echo(f"Note: the SVG and PNG figures were not written. {error} report.html has them all.")
        return False
    return True


def _remove_earlier(out: Path, written: dict[str, str], inputs: list[Path]) -> None:
    """Delete what the last run wrote and this one does not, unless it has been changed since or is an input."""
    try:
        earlier = _DIGESTS.validate_json((out / RECORD).read_bytes())
    except (FileNotFoundError, ValidationError):
        return
    left = {name: path for name, path in _files(out).items() if name in earlier and name not in written}
    for name, path in left.items():
        if _is_among(path, inputs) or _digest(path) != earlier[name]:
            click.echo(f"Note: {path} is from an earlier run. It was kept, as it has been changed or is an input.")
        else:
            path.unlink()
    if any("/" in name for name in left) and not any("/" in name for name in written):
        with suppress(OSError):  # The folder holds the user's files too.
            (out / FIGURES).rmdir()


def _files(folder: Path) -> dict[str, Path]:
    paths = sorted([*folder.iterdir(), *(folder / FIGURES).glob("*")])
    return {path.relative_to(folder).as_posix(): path for path in paths if path.is_file()}


def _is_among(path: Path, others: list[Path]) -> bool:
    return path.exists() and any(map(path.samefile, others))


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
