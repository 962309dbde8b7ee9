"""File formats other than delimited text. Each format's library is imported when a file needs it."""

from importlib import import_module
from pathlib import Path

from polars.exceptions import PanicException

from cocluster.data.formats.opened import Grid, Opened, Sheets
from cocluster.data.settings import ReadOptions
from cocluster.errors import InputError
from cocluster.limits import Limits

__all__ = ["ENDINGS", "Grid", "Opened", "Sheets", "is_store", "open_file", "open_store", "stays_in_place"]

_NETCDF = ".nc .nc4 .cdf .netcdf"
_STORES = {".zarr": ("Zarr store", "zarr.open_zarr")}
# Endings: what such a file is called, and its module, whose reader is named after the entry.
_READERS = {
    ".xlsx .xlsm .xls .ods": ("workbook", "workbook.open_workbook"),
    ".parquet .pq": ("Parquet file", "parquet.open_parquet"),
    ".npy": ("NumPy array", "npy.open_npy"),
    ".npz": ("NumPy archive", "npy.open_npz"),
    ".mat": ("MATLAB file", "matlab.open_matlab"),
    _NETCDF: ("NetCDF file", "netcdf.open_netcdf"),
    ".h5 .hdf5 .hdf .he5": ("HDF5 file", "hdf5.open_hdf5"),
    ".h5ad": ("AnnData file", "h5ad.open_h5ad"),
    ".biom": ("BIOM table", "biom.open_biom"),
    ".qza": ("QIIME 2 artifact", "biom.open_qza"),
    ".tns": ("FROSTT file", "frostt.open_frostt"),
}
_ADVICE = {
    ".rds .rda .rdata": "is an R file. In R, save the table with write.csv(as.data.frame(x), 'x.csv').",
    ".pkl .pickle .joblib .pt .pth": "is a pickle, which can run code and is never opened. Save it as .npy or CSV.",
    ".tar .tgz .7z .rar .bz2 .xz .zst": "is an archive. Unpack it and choose the file inside.",
    ".pdf .doc .docx .pptx .html .htm .png .jpg .jpeg .tif .tiff": "is a document or a picture. Save its table as CSV.",
    ".xlsb .numbers": "is a kind of workbook that cannot be read. Save it as .xlsx.",
    ".json .xml .feather .arrow .sav .dta .sas7bdat .pzfx": "is in a format that cannot be read. Save it as CSV.",
    ".gctx": "is a binary GCT file. Save it as .gct.",
    ".mtx": "needs its features and barcodes. Give the three files together, as a folder or a zip.",
    ".loom .h5seurat": "is in a format that cannot be read. Save it as .h5ad.",
    ".qzv": "is a QIIME 2 visualization. Choose the .qza that it was made from.",
    ".gmt": "holds gene sets, not measurements. Choose a file of values.",
}
_SIGNATURES = {
    b"PK\x03\x04": "a zip archive, such as .xlsx, .ods, .npz or .qza",
    b"\xd0\xcf\x11\xe0": "an Excel workbook (.xls)",
    b"\x93NUMPY": "a NumPy array (.npy)",
    b"\x89HDF": "an HDF5 file (.h5, .h5ad, .biom or .nc)",
    b"MATLAB 5.0 MAT": "a MATLAB file (.mat)",
    b"MATLAB 7.3 MAT": "a MATLAB file (.mat)",
    b"PAR1\x15": "a Parquet file (.parquet)",
    b"CDF\x01": "a NetCDF file (.nc)",
    b"CDF\x02": "a NetCDF file (.nc)",
    b"%PDF-": "a PDF document",
}
ENDINGS = tuple(ending for endings in _READERS for ending in endings.split())


def open_file(path: Path, options: ReadOptions, limits: Limits) -> Opened | None:
    """Open a file by its ending.

    Returns
    -------
    Opened or None
        None if the file is to be read as text.

    Raises
    ------
    InputError
        If the file is damaged, past a limit or in a format that cannot be read.
    OSError
        If it cannot be opened at all.
    """
    ending = Path(path.name.lower().removesuffix(".gz")).suffix
    with path.open("rb") as stream:
        head = stream.read(512)
    for advice in (advice for endings, advice in _ADVICE.items() if ending in endings.split()):
        raise InputError(f"{path.name} {advice}")
    seems = next((kind for signature, kind in _SIGNATURES.items() if head.startswith(signature)), None)
    if ending not in ENDINGS and seems:
        raise InputError(f"{path.name} is not text: it seems to be {seems}. Give it the ending of its format.")
    # Many instruments and pipelines give tab-separated text the ending .xls.
    if ending not in ENDINGS or (ending == ".xls" and not seems and b"\t" in head and not head.startswith(b"<")):
        return None
    if not head:
        raise InputError(f"{path.name} is empty.")
    if head.startswith(b"\x1f\x8b") and ending != ".tns":
        raise InputError(f"{path.name} is gzipped. Unpack it first.")
    limits.check_unpacked(path.name, path.stat().st_size)
    return _read(path, ending, seems, options, limits)


def is_store(path: Path) -> bool:
    """Tell whether a path is a Zarr store."""
    return any((path / name).is_file() for name in ("zarr.json", ".zgroup", ".zarray"))


def open_store(path: Path, options: ReadOptions, limits: Limits) -> Opened:
    """Open a Zarr store."""
    return _read(path, ".zarr", None, options, limits)


def stays_in_place(path: Path, limits: Limits) -> bool:
    """Tell whether a source is a folder, or an array of a size that is mapped. Neither is copied whole."""
    is_array = path.suffix.lower() in (".npy", *_NETCDF.split())
    return path.is_dir() or (is_array and path.stat().st_size > 4 * limits.max_cells)


def _read(path: Path, ending: str, seems: str | None, options: ReadOptions, limits: Limits) -> Opened:
    """Run a format's reader. Libraries report damage in errors of every type, and with the file's folder."""
    kind, target = next(reader for endings, reader in (_READERS | _STORES).items() if ending in endings.split())
    module, function = target.split(".")
    reader = getattr(import_module(f"{__name__}.{module}"), function)
    try:
        return reader(path, options, limits)
    except (InputError, ImportError, MemoryError):
        raise
    except (Exception, PanicException) as error:
        cause = f"it seems to be {seems}" if seems and ending not in seems else "it is damaged or cut short"
        raise InputError(f"{path.name} is not a readable {kind}: {cause}, or it has the wrong ending.") from error
