"""A workbook's sheets as CSV, so that they are read like any other table."""

import csv
import io
from pathlib import Path

import python_calamine

from leafjax.errors import LeafjaxError

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")


def read_sheets(path: Path) -> dict[str, str]:
    """Of those that are not hidden, by name."""
    has_merges = path.suffix.lower() != ".ods"  # the library reads none there
    try:
        with python_calamine.CalamineWorkbook.from_path(path) as book:
            shown = python_calamine.SheetVisibleEnum.Visible
            names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == shown]
            return {
                name: _as_csv(book.get_sheet_by_name(name, load_merged_cells=has_merges))
                for name in names
            }
    except python_calamine.CalamineError as error:
        raise LeafjaxError(f"{path} cannot be read as a workbook: {error}.") from error


def _as_csv(sheet: python_calamine.CalamineSheet) -> str:
    rows = sheet.to_python(skip_empty_area=False)
    for row, column in ((r, c) for r in rows for c, cell in enumerate(r) if type(cell) is float):
        row[column] = f"{row[column]:.15g}"  # a plant 7 is stored as 7.0
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        if left == right:  # one genotype beside all its plants
            for row in rows[top + 1 : bottom + 1]:
                row[left : left + 1] = rows[top][left : left + 1]
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue()
