"""Strings."""

from __future__ import annotations

from typing import Any

from .reader import Reader, as_list


class TextReader(Reader):
    def data(self, given: Any) -> list[Any]:
        return as_list(given, "strings")

    def queries(self, given: Any) -> tuple[list[Any], bool]:
        return ([given], True) if isinstance(given, str) else (self.data(given), False)
