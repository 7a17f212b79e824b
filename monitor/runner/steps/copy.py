"""Copies a query's rows into a table, on the same connection or another."""

from collections.abc import Iterator
from contextlib import ExitStack

from pydantic import Field
from sqlalchemy import Connection

from monitor.runner.steps.base import ScenarioStep, StepRun, Task, TaskStatement
from monitor.runner.values import DialectOf, Use
from monitor.runner.warehouse import transfer
from monitor.runner.warehouse.definitions import SourceQuery, Table

_TRANSACTIONAL_DDL = {"postgresql", "sqlite"}


class CopyStep(ScenarioStep):
    """Streams rows into an existing table, in one transaction. Columns are matched by name."""

    KEY = "copy"
    STEP_TYPE = "F"
    TASK_TYPE = "C"

    source: SourceQuery = Field(alias="copy", description="The connection and query to read.")
    into: Table = Field(description="The connection and table to write.")
    replace: bool = Field(False, description="The table's old rows go, in the same transaction.")

    def uses(self, dialect_of: DialectOf) -> Iterator[Use]:
        yield from self.source.uses(dialect_of, "copy")
        yield Use("connection", self.into.connection, ("into", "connection"))

    def statement(self, task: Task) -> TaskStatement:
        target = f"{'replace' if self.replace else 'insert'} into {self.into.table}"
        return TaskStatement(target, self.source.query, self.source.connection)

    def perform(self, run: StepRun) -> None:
        source, target = connect(run, self.source, self.into)
        query = self.source.bound(source.dialect.name, run.bind)

        def count(rows: int) -> None:
            run.count(inserts=rows)
            run.check_stop()

        with ExitStack() as stack:
            if self.replace and source is target and target.dialect.name not in _TRANSACTIONAL_DDL:
                # Here a temporary table for the rows would end the transaction, so they stream.
                source = stack.enter_context(run.reader(self.source.connection))
            deletes = transfer.copy(source, query, target, self.into.table, self.replace, count)
        run.count(deletes=deletes)


def connect(run: StepRun, source: SourceQuery, target: Table) -> tuple[Connection, Connection]:
    """Both ends. Two names for one database share a connection, so that the rows stay in it."""
    writing = run.connection(target.connection)
    reading = run.connection(source.connection, "read")
    return writing if reading.engine.url == writing.engine.url else reading, writing
