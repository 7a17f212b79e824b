"""The two questions that are put to a database's catalogue, each as one small query."""

from collections import defaultdict
from collections.abc import Iterable

from sqlalchemy import Connection

_POLLED_TABLES = ("SNP_SESSION", "SNP_LPI_RUN")

_MYSQL_INDEXES = """\
SELECT table_schema, table_name, column_name FROM information_schema.statistics
WHERE table_name IN ({tables}) AND seq_in_index = 1"""
# The schema, the table and the first column of each index.
_INDEXES = {
    "oracle": """\
SELECT table_owner, table_name, column_name FROM ALL_IND_COLUMNS
WHERE table_name IN ({tables}) AND column_position = 1""",
    "postgresql": """\
SELECT n.nspname, t.relname, a.attname FROM pg_class t
JOIN pg_namespace n ON n.oid = t.relnamespace
JOIN pg_index i ON i.indrelid = t.oid AND i.indisvalid AND i.indpred IS NULL
JOIN pg_attribute a ON a.attrelid = t.oid AND a.attnum = i.indkey[0]
WHERE t.relname IN ({tables})""",
    "mysql": _MYSQL_INDEXES,
    "mariadb": _MYSQL_INDEXES,
    "mssql": """\
SELECT s.name, t.name, c.name FROM {database}sys.tables t
JOIN {database}sys.schemas s ON s.schema_id = t.schema_id
JOIN {database}sys.index_columns i ON i.object_id = t.object_id AND i.key_ordinal = 1
JOIN {database}sys.columns c ON c.object_id = t.object_id AND c.column_id = i.column_id
WHERE t.name IN ({tables})""",
    "sqlite": """\
SELECT 'main', i.tbl_name, c.name FROM sqlite_master i, pragma_index_info(i.name) c
WHERE i.type = 'index' AND upper(i.tbl_name) IN ({tables}) AND c.seqno = 0""",
}
_STANDARD_SCHEMAS = """\
SELECT DISTINCT TABLE_SCHEMA FROM INFORMATION_SCHEMA.TABLES
WHERE UPPER(TABLE_NAME) = 'SNP_SESSION'"""
_SCHEMAS = {
    "oracle": """\
SELECT DISTINCT owner FROM ALL_TAB_COLUMNS
WHERE table_name = 'SNP_SESSION' AND column_name = 'SESS_NO'""",
    "sqlite": "SELECT 'main' FROM sqlite_master WHERE upper(name) = 'SNP_SESSION'",
}


def index_query(backend: str, prefix: str, tables: Iterable[str] = _POLLED_TABLES) -> str:
    """`prefix` stands before a table's name. On SQL Server it may name another database."""
    database = prefix.removesuffix(".").rpartition(".")[0] if backend == "mssql" else ""
    listed = ", ".join(f"'{t.lower() if backend == 'postgresql' else t}'" for t in tables)
    return _INDEXES.get(backend, "").format(database=database and f"{database}.", tables=listed)


def schema_query(backend: str) -> str:
    return _SCHEMAS.get(backend, _STANDARD_SCHEMAS)


def indexed_columns(
    connection: Connection, prefix: str, schema: str, tables: Iterable[str] = _POLLED_TABLES
) -> dict[str, set[str]]:
    """For each table, the columns with which an index begins.

    A synonym or a view hides its table. Then it is those that all tables of that name have.
    """
    found: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    if query := index_query(connection.dialect.name, prefix, tables):
        for owner, table, column in connection.exec_driver_sql(query):
            found[table.upper()][owner.upper()].add(str(column).upper())
    own = (schema or connection.dialect.default_schema_name or "").upper()
    return {
        table: by_owner.get(own) or set.intersection(*by_owner.values())
        for table, by_owner in found.items()
    }


def schemas_with_sessions(connection: Connection) -> list[str]:
    """As the catalogue spells them."""
    return sorted(connection.exec_driver_sql(schema_query(connection.dialect.name)).scalars())
