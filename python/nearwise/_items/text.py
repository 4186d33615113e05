"""Strings."""

from __future__ import annotations

from typing import Any

from .columns import as_strings
from .reader import Reader


class TextReader(Reader):
    def data(self, given: Any) -> object:
        return as_strings(given, "strings")

    def queries(self, given: Any) -> tuple[object, bool]:
        return ([given], True) if isinstance(given, str) else (self.data(given), False)
