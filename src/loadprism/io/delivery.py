"""Delta tables that several writers may add to, and in which a rerun replaces its own rows."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import tenacity

from loadprism.io.atomic import check_writable
from loadprism.io.overwrite import Inputs, refuse_to_overwrite
from loadprism.network.errors import InputError, import_extra

_ATTEMPTS, _FIRST_WAIT_S, _LONGEST_WAIT_S = 15, 0.05, 2.0  # enough for a dozen writers at once


class DeltaFolder:
    """Make it before the work: a missing extra or an unusable folder is refused at once."""

    def __init__(self, folder: Path, inputs: Inputs = ()) -> None:
        self._deltalake, self.folder = import_extra("deltalake", "delta"), folder
        refuse_to_overwrite([folder], inputs)
        check_writable(folder)
        # A writer that is making the table puts its files there before the log.
        strangers = [path for path in folder.glob("[!.]*") if not path.match("part-*.parquet*")]
        if strangers and not (folder / "_delta_log").is_dir():
            raise InputError(
                f"{folder} holds files but is no Delta table. Name a table or a new folder."
            )

    def schema(self) -> pa.Schema | None:
        """None until the table exists."""
        table = self._table()
        return table and pa.schema(table.schema().to_arrow())

    def require_columns(self, names: Sequence[str]) -> None:
        if (schema := self.schema()) and set(schema.names) != set(names):
            raise InputError(
                f"The Delta table {self.folder} has other columns ({', '.join(schema.names)}). "
                "Name a new folder."
            )

    def upsert(self, rows: pa.Table, key: Sequence[str], among: str) -> None:
        """Replace the rows with the same key. `among` is SQL that narrows the `old` ones."""

        def write() -> None:
            if table := self._table():
                matches = " AND ".join([*(f"old.{name} = new.{name}" for name in key), among])
                merge = table.merge(rows, matches, source_alias="new", target_alias="old")
                merge.when_matched_update_all().when_not_matched_insert_all().execute()
            else:
                self._deltalake.write_deltalake(self.folder.resolve(), rows)

        self._commit(write)

    def replace(self, rows: Callable[[], pa.Table | pa.RecordBatchReader], where: str) -> None:
        """Put these in place of all the rows that the SQL condition selects."""
        self._commit(
            lambda: self._deltalake.write_deltalake(
                self.folder.resolve(), rows(), mode="overwrite", predicate=where
            )
        )

    def _table(self) -> Any:
        tables, path = self._deltalake.DeltaTable, self.folder.resolve()
        return tables(path) if path.exists() and tables.is_deltatable(str(path)) else None

    def _commit(self, write: Callable[[], None]) -> None:
        """Whoever loses a race to commit, or to make the table, reads the table again."""
        fault = self._deltalake.exceptions.DeltaError
        patiently = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(fault),
            wait=tenacity.wait_random_exponential(_FIRST_WAIT_S, _LONGEST_WAIT_S),
            stop=tenacity.stop_after_attempt(_ATTEMPTS),
            reraise=True,
        )
        try:
            patiently(write)
        except (OSError, fault) as error:
            message = f"Cannot append to {self.folder}, which is unchanged: {error}"
            raise InputError(message) from error
