"""Sets of tokens."""

from __future__ import annotations

from collections.abc import Set
from typing import Any

from .reader import Reader, as_list, is_missing


class SetsReader(Reader):
    def data(self, given: Any) -> list[Any]:
        if len(getattr(given, "shape", ())) == 2:
            raise TypeError('expected one column of sets, not a table; rows of bits are measured by "tanimoto"')
        return as_list(given, "sets of tokens")

    def queries(self, given: Any) -> tuple[list[Any], bool]:
        if isinstance(given, str):
            raise TypeError("a query is a set of tokens, not a str; split it into tokens")
        if isinstance(given, Set):
            return [given], True
        rows = self.data(given)
        first = next((row for row in rows if not is_missing(row)), ())
        is_token = isinstance(first, str | bytes) or not hasattr(first, "__iter__")
        return ([rows], True) if is_token else (rows, False)
