"""Numbers from CSV files as people save them: any common separator, titles, empty rows, decimal commas."""

import csv
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

from upath import UPath

from saliflow.core.errors import InputError
from saliflow.stores.datasets.folders import read_text

SEPARATORS = ",;\t|"
MISSING = {"", "na", "n/a", "#n/a", "null", "none", "-"}
TITLE_LINES = 100


class Table(NamedTuple):
    path: UPath
    header: list[str]
    """In lower case."""
    lines: list[str]
    header_line: int
    separator: str

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Line numbers and cells below the header, without empty rows, comments and repeated headers."""
        reader = csv.reader(self.lines[self.header_line :], delimiter=self.separator, skipinitialspace=True)
        try:
            for cells in reader:
                if "".join(cells).strip() and not cells[0].startswith("#") and tidy(cells) != self.header:
                    yield self.header_line + reader.line_num, cells
        except csv.Error as error:
            raise InputError(f"{self.path}, line {self.header_line + reader.line_num}: {error}.") from None

    def number(self, cell: str, line: int) -> float:
        """NaN for an empty cell. A comma is a decimal mark unless it also separates the columns."""
        text = cell.strip().removeprefix("'").replace("\N{MINUS SIGN}", "-")
        try:
            return float(text if self.separator == "," else text.replace(",", "."))
        except ValueError:
            if text.lower() in MISSING:
                return math.nan
            raise InputError(
                f"{self.path}, line {line}: {cell[:40]!r} is not a plain number, such as 1234.5."
            ) from None


def tidy(cells: list[str]) -> list[str]:
    return [cell.strip().lower() for cell in cells]


def read_table(path: UPath, is_header: Callable[[list[str]], bool], expected: str) -> Table:
    """The table under the first line that `is_header` accepts. `expected` describes that line."""
    lines = read_text(path).splitlines()
    for number, line in enumerate(lines[:TITLE_LINES], 1):
        for separator in SEPARATORS:
            header = tidy(next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True), []))
            if is_header(header):
                return Table(path, header, lines, number, separator)
    raise InputError(f"{path}: found no header with {expected}, separated by commas, semicolons or tabs.")
