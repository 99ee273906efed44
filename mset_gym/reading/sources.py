"""Each kind of source as a DataFrame of cells. Columns that have no names are numbered."""

import csv
import gzip
import re
import warnings
import zlib
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
from python_calamine import CalamineError

from mset_gym.limits import MAX_ARMS, MAX_HORIZON, MAX_SHEET_CELLS, MAX_TABLE_COLUMNS, refuse_past
from mset_gym.reading.cells import decimal_mark, is_number, spell, without_codes
from mset_gym.reading.layout import find_table
from mset_gym.reading.options import Options, find_name, find_rows, listed

LOADERS = {
    ".mat": "scipy.io.loadmat(path)[name]",
    ".npz": "numpy.load(path)[name]",
    ".arff": "pandas.DataFrame(scipy.io.arff.loadarff(path)[0])",
    ".mtx": "scipy.io.mmread(path).toarray()",
    **dict.fromkeys([".bz2", ".xz"], "pandas.read_csv(path)"),
    **dict.fromkeys([".xls", ".xlsb", ".ods"], 'pandas.read_excel(path, engine="calamine")'),
}
DAMAGE = (OSError, BadZipFile, CalamineError, EOFError, csv.Error, re.error, zlib.error)
CORNER = rb'dimension ref="\w+:(([A-Z]+)(\d+))'
FORMULA = rb'<c r="([A-Z]+\d+)"([^>]*)><f(?:[^>]*/>|[^>]*>[^<]*</f>)(?:<v>([^<]*))?'


def from_file(path: Path, options: Options) -> pd.DataFrame:
    """The file's cells. What a text shows of its separator and decimal mark goes in `options`."""
    if (suffix := path.suffix.lower()) in LOADERS:
        raise ValueError(f"load a {suffix} file with {LOADERS[suffix]} and pass the result.")
    if suffix == ".npy":  # It is not left mapped, as overwriting it would then end the process.
        np.lib.format.open_memmap(path, mode="r")  # This checks its shape against its size.
        return from_memory(np.load(path), options)
    if suffix in (".parquet", ".pq"):  # `read_parquet` needs memory for a file's columns squared.
        frame = pd.read_parquet(path) if path.is_dir() else pq.ParquetFile(path).read().to_pandas()
        return from_memory(frame, options)
    if suffix in (".xlsx", ".xlsm"):
        options.separator = "\t"
        return find_table(sheet_text(path, options).encode(), options)
    cells = find_table(data := file_text(path, options).encode(), options)
    options.decimal = options.decimal or decimal_mark(cells, data, options.separator)
    return cells


def from_memory(source: Any, options: Options) -> pd.DataFrame:
    """An array's cells, uncopied, or a DataFrame's. An index is no arm, but may be a log's key."""
    if options.header is not None or options.last_row:
        raise ValueError("header= and last_row= only apply to text and Excel files.")
    data: Any = source if isinstance(source, pd.DataFrame) else np.asanyarray(source)
    data = pd.DataFrame(data) if isinstance(data, np.ndarray) and data.dtype.names else data
    if data.ndim != 2 or not data.size:
        advice = "Pass a dict as a DataFrame, and a sparse matrix as .toarray() if absent means 0."
        raise ValueError(f"a table is a matrix, but its shape is {data.shape}. {advice}")
    is_array = isinstance(data, np.ndarray) and data.dtype.kind in "biuf" and not options.is_log
    options.is_array = is_array
    refuse_past("the number of columns", data.shape[1], MAX_ARMS if is_array else MAX_TABLE_COLUMNS)
    refuse_past("the number of rows", len(data), MAX_HORIZON)
    if is_array and (not data.dtype.isnative or data.itemsize > 8):
        data = data.astype(np.float64)
    cells = pd.DataFrame(without_codes(data, options) if is_array else data, copy=False)
    if options.is_log:
        cells = cells.reset_index(drop=not any({*cells.index.names} - {*cells.columns}))
    if not cells.index.is_unique:
        cells = cells.set_index(pd.RangeIndex(len(cells)), append=True)
    if not is_array:
        names = [" ".join(map(str, n)) if isinstance(n, tuple) else str(n) for n in cells.columns]
        cells.columns = [name.strip() or f"Unnamed: {i}" for i, name in enumerate(names)]
    skip = find_rows(cells.index, options.skip_rows)
    if not len(skip) == len(options.skip_rows) < len(cells):
        raise ValueError(f"skip_rows={options.skip_rows} must name some of the rows, once each.")
    return cells.drop(cells.index[skip]) if skip else cells


def file_text(path: Path, options: Options) -> str:
    data = gzip.decompress(path.read_bytes()) if path.suffix.lower() == ".gz" else path.read_bytes()
    if path.suffix.lower() == ".zip":
        with ZipFile(path) as archive:  # A Mac adds a folder of its own to every archive.
            if len(names := [n for n in archive.namelist() if not re.search("/$|^__MAC", n)]) != 1:
                raise ValueError(f"the archive holds {listed(names)}. Unpack the one to read.")
            data = archive.read(names[0])
    try:
        return data.decode(str(options.encoding or "utf-8")).removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        advice = 'encoding="cp1252" for a CSV from Excel on Western Windows, or "utf-16"'
        raise ValueError(f'{error}. If this is text, pass {advice} for "Unicode Text".') from None


def sheet_text(path: Path, options: Options) -> str:
    """The sheet that is named, or else the only one with numbers side by side, with tabs."""
    with ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    # Calamine allocates a sheet's whole rectangle, so one far-off cell can abort the process.
    for cell, letters, row in (m for xml in parts.values() for m in re.findall(CORNER, xml[:4096])):
        size = int(row) * sum((letter - 64) * 26**i for i, letter in enumerate(letters[::-1]))
        refuse_past(f"the number of cells up to {cell.decode()}", size, MAX_SHEET_CELLS)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The default load_merged_cells")  # in pandas' own call
        book = pd.read_excel(path, None, engine="calamine", header=None, na_filter=False, dtype="O")
    names, sheet = list(book), options.sheet
    tables = [n for n in names if any(book[n][:200].map(spell).map(is_number).count(axis=1) > 1)]
    if sheet is not None:
        tables = [dict(enumerate(names)).get(sheet) or find_name("sheet", sheet, names)]
    name, *others = tables or [n for n in names if book[n].size] or names[:1]
    if others:
        raise ValueError(f"the sheets {listed([name, *others])} all hold data. Pass one as sheet=.")
    refuse_uncalculated(parts, names.index(name))
    return book[name].map(spell).to_csv(sep="\t", header=False, index=False)


def refuse_uncalculated(parts: dict[str, bytes], sheet: int) -> None:
    """Libraries save a formula with no result, or with 0 and a request to calculate on opening."""
    found = re.findall(FORMULA, parts.get(f"xl/worksheets/sheet{sheet + 1}.xml", b""))
    all_zero = b'CalcOnLoad="1"' in parts["xl/workbook.xml"] and all(f[2] in b"0" for f in found)
    for cell, kind, result in found:
        if all_zero or not (result or b'"str"' in kind):
            advice = "Open the workbook in Excel or LibreOffice, recalculate it, and save it."
            raise ValueError(f"{cell.decode()} holds a formula that was never calculated. {advice}")
