"""Tries each database and channel. It writes to none, and sends nothing unless asked to."""

import os
import time
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from sqlalchemy import text
from sqlalchemy.exc import DBAPIError

from monitor.common.database import sqlstate
from monitor.common.errors import LoadwatchError
from monitor.common.mail.server import MailServer
from monitor.common.settings.databases import Database, Repository
from monitor.common.settings.document import Location
from monitor.onboarding.clocks import SERVER_FACTS, judge_dates, judge_server
from monitor.onboarding.files import databases, dotted, is_example, is_runners
from monitor.onboarding.grants import ADDS, grants, useful_tables
from monitor.onboarding.results import Result
from monitor.onboarding.samples import greeting
from monitor.watcher.config import WatcherConfig
from monitor.watcher.notify.channels.registry import Outlet, outlets
from monitor.watcher.notify.rendering import Templates
from monitor.watcher.sources.odi import drivers
from monitor.watcher.sources.odi.reader import NoRepository, Reader, Unreadable
from monitor.watcher.sources.odi.statements import SESSION_TABLE

_NOT_TRIED = "is an example, and was not tried. Put in your own."


def try_databases(config: WatcherConfig) -> Iterator[Result]:
    def attempt(entry: tuple[Location, Database]) -> list[Result]:
        results: list[Result] = []
        try:
            results.extend(_try_database(config, *entry))
        except LoadwatchError as error:
            results.append(Result(dotted(entry[0]), "failed", str(error)))
        return results

    # Together, so that several silent hosts cost one timeout.
    with ThreadPoolExecutor(8) as pool:
        for results in pool.map(attempt, databases(config)):
            yield from results


def _try_database(
    config: WatcherConfig, location: Location, database: Database
) -> Iterator[Result]:
    subject, file = dotted(location), database.file
    if is_example(database.url.host):
        raise LoadwatchError(f"{database.url.host} {_NOT_TRIED}")
    is_written = location == ("state",) or is_runners(config, location)
    if file and (is_written or not file.exists()):
        # SQLite keeps its log beside the file.
        for path in filter(os.path.exists, (file, file.parent)):
            if not os.access(path, os.W_OK):
                raise LoadwatchError(f"{path} is not writable by this user.")
    if file and not file.exists():
        text_ = f"{file} does not exist yet, and will be created on first use."
        yield Result(subject, "ok" if is_written else "warning", text_)
    elif isinstance(database, Repository):
        with closing(Reader(database)) as reader:
            yield from _try_repository(subject, reader, is_written)
    else:
        settings = Repository.model_construct(url=database.url, password=database.password)
        with closing(Reader(settings)) as reader, reader.connected() as connection:
            if file:
                connection.execute(text("select count(*) from sqlite_master"))
            yield Result(subject, "ok", "Connected.")


def _try_repository(subject: str, reader: Reader, is_the_runners: bool) -> Iterator[Result]:
    backend, user = reader.settings.url.get_backend_name(), reader.settings.url.username
    with reader.connected() as connection:
        if sql := SERVER_FACTS.get(backend):
            utc, wall, user = connection.exec_driver_sql(sql).one()
    clock = list(judge_server(utc, wall, reader, time.time())) if sql else []

    def granting(tables: Collection[str]) -> list[str]:
        ungranted = [table for table in tables if not _is_absent(reader, table)]
        return grants(ungranted, reader.prefix.removesuffix("."), user, backend)

    try:
        layout = reader.layout
    except NoRepository as error:
        if is_the_runners:
            yield Result(subject, "ok", "Connected. The first run will create its tables.")
        else:
            yield Result(subject, "failed", str(error), granting(useful_tables(set())))
        return
    except Unreadable as error:
        yield Result(subject, "failed", str(error), granting([SESSION_TABLE]))
        return
    if is_the_runners and "LW_WORKER" not in layout:
        raise LoadwatchError("The runner did not create it, and will not write to it.")
    useful = useful_tables(layout[SESSION_TABLE])
    missing = [table for table in useful if table not in layout]
    yield Result(subject, "ok", f"Reads {len(useful) - len(missing)} of {len(useful)} tables.")
    if missing and not is_the_runners:
        needed = granting(missing)
        lost = "; ".join(f"{table} ({ADDS[table]})" for table in missing)
        what = "These grants would add detail:" if needed else f"It has no {lost}."
        yield Result(subject, "warning", what, needed)
    for level, verdict in (*clock, judge_dates(reader, time.time)):
        yield Result(subject, level, verdict)


def _is_absent(reader: Reader, table: str) -> bool:
    """Most databases hide whether a table that is not granted exists. These two do not."""
    with reader.connected() as connection:
        try:
            connection.exec_driver_sql(f"SELECT * FROM {reader.prefix}{table} WHERE 1 = 0").close()
        except DBAPIError as error:
            if not drivers.is_not_readable(error):
                raise
            return sqlstate(error) == "42P01" or bool(reader.settings.file)
    return bool(reader.settings.file)


def try_channels(config: WatcherConfig, greeted: Collection[str]) -> Iterator[Result]:
    """Connects to the mail server, and sends a test message to the receivers in `greeted`."""
    by_mail = {name for name, receiver in config.receivers.items() if receiver.channel == "mail"}
    if smtp := config.smtp:
        try:
            if is_example(smtp.host):
                raise LoadwatchError(f"{smtp.host} {_NOT_TRIED}")
            with MailServer(smtp):
                place = f"{smtp.host}:{smtp.effective_port}"
                yield Result("smtp", "ok", f"Connected to {place}, with tls: {smtp.tls}.")
        except LoadwatchError as error:
            yield Result("smtp", "failed", str(error))
            # A second wrong login would bring the account nearer to being locked.
            greeted = {*greeted} - by_mail
    for outlet in outlets(config):
        for name in outlet.receivers:
            if name in greeted:
                yield from _greet(config, outlet, name)
            elif name not in by_mail and not greeted:
                untried = "Not tried: only a test message can prove this channel."
                yield Result(f"receivers.{name}", "warning", untried)


def _greet(config: WatcherConfig, outlet: Outlet, name: str) -> Iterator[Result]:
    subject = f"receivers.{name}"
    rendered = Templates(config.templates).render(greeting(name, config.zone_of("")))
    try:
        answers = outlet.send_once(name, rendered)
    except LoadwatchError as error:
        yield Result(subject, "failed", str(error))
        return
    if accepted := [recipient for recipient, refusal in answers.items() if refusal is None]:
        yield Result(subject, "ok", f"The test message was accepted for {', '.join(accepted)}.")
    for recipient, refusal in answers.items():
        if refusal is not None:
            refused = f"The test message was refused for {recipient}: {refusal}"
            yield Result(subject, "failed", refused)
