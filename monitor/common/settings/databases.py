"""Where a database is."""

import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field, ValidationInfo, model_validator
from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError
from tzlocal import get_localzone

from monitor.common.masking import remember_secret
from monitor.common.settings.values import Duration, Model, Secret, Zone, beside_file, from_text

# The drivers that the extras install.
_DRIVERS = {
    "postgres": "postgresql",
    "mysql": "mysql+pymysql",
    "mariadb": "mariadb+pymysql",
    "mssql": "mssql+pymssql",
}
_SCHEMA_PART = r"""["`\[][\w$#@ .\\-]+["`\]]|[\w$#@ \\-]+"""
_EXAMPLES = "oracle+oracledb://user@host:1521/?service_name=ODI or sqlite:///file.db"


def _url(text: str) -> URL:
    try:
        url = make_url(text.strip())
        url = url.set(drivername=_DRIVERS.get(url.drivername, url.drivername))
        url.get_dialect()
    except (ArgumentError, ValueError):
        raise ValueError(f"not a database address. Write, for example, {_EXAMPLES}.") from None
    if "@" in (url.host or ""):
        raise ValueError("the password in this address holds an @. Give it as `password` instead.")
    remember_secret(url.password or "")
    for name, value in url.query.items():
        if name.lower().endswith(("password", "pwd")):
            remember_secret(str(value))
    return url


def _schema(name: str) -> str:
    if not re.fullmatch(rf"(?:{_SCHEMA_PART})(?:\.(?:{_SCHEMA_PART}))?", name):
        raise ValueError(
            "not a schema's name. Write NAME, '\"Name\"' to keep its letter case, or on SQL Server "
            "DATABASE.NAME."
        )
    return name


def _anchored(url: URL, info: ValidationInfo) -> URL:
    if url.get_backend_name() != "sqlite":
        return url
    if not url.database or url.database == ":memory:":
        raise ValueError("an SQLite address needs a file, as in sqlite:///file.db.")
    return url.set(database=str(beside_file(Path(url.database), info)))


class Database(Model):
    """A database. Where nothing but `url` is needed, the address alone will do."""

    url: Annotated[URL, from_text(_url), AfterValidator(_anchored)] = Field(
        description="An SQLAlchemy address."
    )
    password: Secret | None = Field(None, description="Spares you escaping it in the address.")

    @model_validator(mode="before")
    @classmethod
    def _from_address(cls, value: Any) -> Any:
        return {"url": value} if isinstance(value, str) else value

    @property
    def login_url(self) -> URL:
        if self.password is None:
            return self.url
        return self.url.set(password=self.password.get_secret_value())

    @property
    def file(self) -> Path | None:
        """The file of an SQLite database."""
        is_sqlite = self.url.get_backend_name() == "sqlite"
        return Path(self.url.database or "") if is_sqlite else None


class Repository(Database):
    """An ODI work repository, or the runner's own."""

    schema_name: Annotated[str, AfterValidator(_schema)] | None = Field(
        None,
        alias="schema",
        min_length=1,
        description="The schema that holds the SNP_ tables, if not the login's own.",
    )
    timezone: Zone = Field(
        default_factory=get_localzone,
        description="Of the repository's dates and of cron times. By default this machine's.",
    )
    poll: Duration = Field(0.5, ge=0.01, description="The time between two polls.")
    sweep: Duration | None = Field(
        None, ge=1, description="The time between two sweeps. By default it paces itself."
    )
    timeout: Duration = Field(30, ge=1, description="The longest wait for a login or a poll.")

    @property
    def schema_parts(self) -> list[tuple[str, bool]]:
        """The names in `schema`, each with whether it is to be taken letter for letter."""
        parts = re.findall(_SCHEMA_PART, self.schema_name or "")
        return [(p.strip('"`[]'), not re.fullmatch(r"[^\W\d][\w$#]*", p)) for p in parts]
