"""How a result with tables is displayed in a REPL and in a notebook."""

from collections.abc import Mapping
from html import escape
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pandas import DataFrame

_MAX_REPR_LENGTH = 300
_MAX_TABLE_ROWS = 40
_MAX_TABLE_COLUMNS = 20


class TabularResult:
    """A mixin that gives a record a one-line repr, and an HTML view of its `tables`."""

    __slots__ = ()

    @property
    def tables(self) -> Mapping[str, DataFrame]:
        """The result's tables, by name."""
        raise NotImplementedError

    def _format_headline(self) -> str:
        raise NotImplementedError

    def __repr__(self) -> str:
        headline = self._format_headline()
        if len(headline) > _MAX_REPR_LENGTH:
            headline = headline[:_MAX_REPR_LENGTH] + "…"
        return f"<{type(self).__name__}: {headline}>"

    def _repr_html_(self) -> str:
        tables = (
            f"<p><b>{escape(name)}</b></p>"
            + table.to_html(max_rows=_MAX_TABLE_ROWS, max_cols=_MAX_TABLE_COLUMNS)
            for name, table in self.tables.items()
            if not table.empty
        )
        return f"<p>{escape(self._format_headline())}</p>{''.join(tables)}"


def build_indexed_frame(rows: Mapping[str, Any], index_name: str, columns: list[str]) -> DataFrame:
    """Return a DataFrame with one row for each entry of `rows`, indexed by its key."""
    from pandas import DataFrame, Index

    return DataFrame(list(rows.values()), Index(list(rows), name=index_name), columns)
