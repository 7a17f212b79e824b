"""Everything that is sent to a watched repository, for its DBA. It needs no secret."""

import re
from dataclasses import dataclass
from pathlib import Path

from pydantic import ConfigDict, Field
from sqlalchemy import URL

from monitor.common.settings.config import read_without_secrets
from monitor.common.settings.databases import Repository
from monitor.common.settings.validation import validate
from monitor.common.settings.values import Model, write_duration
from monitor.onboarding.clocks import SERVER_FACTS
from monitor.onboarding.grants import ADDS, grants
from monitor.watcher.sources.odi.drivers import schema_in_sql
from monitor.watcher.sources.odi.poll import PAGE
from monitor.watcher.sources.odi.statements import full_layout, statements

_ADDRESS = re.compile(r"\s*(?P<backend>\w+)[+\w]*://(?:(?P<user>[^:@/]+)(?::.*)?@)?")
_PREAMBLE = f"""\
Loadwatch only reads, and holds no transaction open between statements.
A column that your release lacks is sent as NULL; the LW_ ones belong to Loadwatch's own runner.
A LEFT JOIN to a table that is missing or not granted is left out, and a statement that lacks
any other table is not sent. :numbers is a list of at most 500 bound values. The statements with
:lowest are read {PAGE:,} rows at a time, with your database's FETCH FIRST, TOP or LIMIT.
No release has all of the tables below: leave out the grant for one that does not exist."""


class _Entry(Model):
    model_config = ConfigDict(extra="ignore")

    url: str
    schema_name: str | None = Field(None, alias="schema")
    poll: str = write_duration(Repository.model_fields["poll"].default)
    sweep: str | None = None


class _Outline(Model):
    """The little that matters here, as text, so that an unset variable does no harm."""

    model_config = ConfigDict(extra="ignore")

    repositories: dict[str, _Entry | str] = Field(min_length=1)


@dataclass(frozen=True)
class Sent:
    name: str
    purpose: str
    runs: str
    tables: list[str]
    sql: str


@dataclass(frozen=True)
class Sheet:
    repository: str
    rate_limit: str
    grants: list[str]
    statements: list[Sent]

    def __str__(self) -> str:
        head = f"Repository {self.repository}\n{self.rate_limit}\n{_PREAMBLE}"
        parts = [_comment(head), "\n".join(self.grants)]
        for sent in self.statements:
            reads = f"\nReads: {', '.join(sent.tables)}" if sent.tables else ""
            about = _comment(f"{sent.name}: {sent.purpose}\nRuns: {sent.runs}{reads}")
            parts.append(f"{about}\n{sent.sql};" if sent.sql else about)
        return "\n\n".join(filter(None, parts))


def sql_sheets(path: Path | None) -> list[Sheet]:
    """Without a configuration, one for an Oracle repository with made-up names."""
    if path is None:
        return [_sheet("prod", _Entry(url="oracle://loadwatch@", schema="ODI_REPO"))]
    entries = validate(read_without_secrets(path), _Outline).repositories
    return [_sheet(n, _Entry(url=e) if isinstance(e, str) else e) for n, e in entries.items()]


def _sheet(name: str, entry: _Entry) -> Sheet:
    address = _ADDRESS.match(entry.url)
    backend, user = (address["backend"], address["user"]) if address else ("", None)
    backend = "postgresql" if backend == "postgres" else backend
    schema = _schema_in_sql(entry.schema_name, backend)
    prefix = f"{schema}." if schema else ""
    sent = [
        Sent(
            name=s.name,
            purpose=s.purpose,
            runs=s.frequency,
            tables=sorted({*s.tables.values()}),
            sql=s.sql(prefix, full_layout()) or "",
        )
        for s in statements().values()
    ]
    sent.sort(key=lambda s: ("every poll" not in s.runs, "every" not in s.runs, "never" in s.runs))
    sweep = (
        f"every {entry.sweep}"
        if entry.sweep
        else "as often as keeps it to 0.1% of the time, between every 15s and every 15m"
    )
    rate_limit = (
        f"A poll runs every {entry.poll}, on one connection. A sweep runs on a second one,\n"
        f"{sweep};\nalso at each start, before a rule about time fires, and when the highest "
        "number falls."
    )
    needed = [] if backend == "sqlite" else grants(ADDS, schema, user, backend)
    return Sheet(name, rate_limit, needed, [*sent, *_on_connecting(prefix, backend)])


def _schema_in_sql(schema: str | None, backend: str) -> str | None:
    if backend not in SERVER_FACTS or "${" in (schema or ""):
        return schema
    url = URL.create(backend)
    settings = Repository.model_construct(url=url, schema_name=schema)
    return schema_in_sql(settings, url.get_dialect()())


def _on_connecting(prefix: str, backend: str) -> list[Sent]:
    hourly = "on connecting, and then hourly"
    probes = (f"SELECT {what} FROM {prefix}SNP_SESSION WHERE 1 = 0" for what in ("1 AS one", "*"))
    about_probes = (
        "Which tables and columns can be read. Sent for each table; where * is refused,\nfor each "
        "column. Those that fail may show in an audit trail."
    )
    about_indexes = (
        "Whether LAST_DATE is indexed on SNP_SESSION and SNP_LPI_RUN, from the catalogue\n"
        "(ALL_INDEXES and ALL_IND_COLUMNS on Oracle). It needs no grant."
    )
    found = [
        Sent("layout probes", about_probes, hourly, [], ";\n".join(probes)),
        Sent("index look-up", about_indexes, hourly, [], ""),
    ]
    if sql := SERVER_FACTS.get(backend):
        found.append(Sent("server", "Its clock, and the login.", "in `check --connect`", [], sql))
    return found


def _comment(text: str) -> str:
    return "\n".join(f"-- {line}" for line in text.splitlines())
