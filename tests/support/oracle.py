"""A stand-in that speaks Oracle's protocol to the real driver, and keeps its data in PostgreSQL.

It is seerdb's experimental server, pinned, in a thread. It exercises python-oracledb, SQLAlchemy's
dialect, binds, CLOBs and error codes, and says nothing of Oracle's parser, optimiser or privileges.
"""

import logging
import threading
import uuid
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import sqlalchemy as sa
from seerdb.common import tns
from seerdb.server import lockout, session
from seerdb.server.backend import BackendError
from seerdb.server.backends import postgres as mirror
from seerdb.server.service import Server

from tests.support.servers import missing

PASSWORD = "p@ss/w:rd"
_WARNING_MESSAGE = 15


class OracleAccount:
    """A user with a schema of the same name, and what the stand-in has seen of it."""

    def __init__(self, port):
        self.port = port
        self.name = f"u{uuid.uuid4().hex[:8]}"
        self.password = PASSWORD
        self.logins = 0
        self.statements = []
        self.refusal = None
        """An ORA code and its text, with which a login is refused after its password."""
        self.is_in_grace = False
        self.before_statement = lambda sql: None

    @property
    def url(self):
        query = {"service_name": "ODI"}
        url = sa.URL.create(
            "oracle+oracledb", self.name, PASSWORD, "127.0.0.1", self.port, "", query
        )
        return url.render_as_string(hide_password=False)


class OracleStandIn:
    def __init__(self, postgres):
        self._postgres = postgres
        self._accounts = {}
        self._session = threading.local()
        self._stack = ExitStack()

    def __enter__(self):
        url = sa.make_url(self._postgres.new_database())
        try:
            self._postgres.execute("create extension orafce", database=url.database)
        except sa.exc.DBAPIError:
            missing("orafce")
        self._postgres.execute(
            """create function sys_extract_utc(timestamptz) returns timestamp
               language sql as $$ select $1 at time zone 'UTC' $$""",
            database=url.database,
        )
        self._conninfo = (
            f"host={url.host} port={url.port} user={url.username} dbname={url.database}"
        )
        logging.getLogger("seerdb.server").setLevel(logging.CRITICAL)
        for target, name, value in self._adjustments():
            self._stack.enter_context(patch.object(target, name, value))
        self._backend().close()  # The first one installs its dictionary, which takes a while.
        self.port = self._stack.enter_context(self.listening())
        return self

    def __exit__(self, *_):
        self._stack.close()

    def new_account(self):
        account = OracleAccount(self.port)
        self._accounts[account.name] = account
        return account

    @contextmanager
    def listening(self, ssl_context=None):
        """One more listener for the same database. Gives its port."""
        server = Server("127.0.0.1", 0, backend_factory=self._backend, ssl_context=ssl_context)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.port
        finally:
            server.close()

    def _adjustments(self):
        # PostgreSQL 15 has no IS JSON, and Debian's orafce lacks one setting.
        helpers = mirror._HELPER_FUNCTIONS_DDL.replace("$1 IS JSON", "true")
        yield mirror, "_HELPER_FUNCTIONS_DDL", helpers
        settings = mirror._ORAFCE_SESSION_SETTINGS
        settings = settings.replace(f"{mirror._ORAFCE_SESSION_SETTINGS_BASE}; ", "")
        yield mirror, "_ORAFCE_SESSION_SETTINGS", settings
        # It locks a user after ten wrong passwords, as Oracle does. The delays only cost time.
        yield lockout, "_DELAY_STEP", 0
        yield session, "encode_result", self._with_grace_warning(session.encode_result)

    def _with_grace_warning(self, encode_result):
        def encode(*arguments, **named):
            result = encode_result(*arguments, **named)
            if not self._session.account.is_in_grace:
                return result
            text = b"ORA-28002: the password will expire within 7 days\n"
            head = b"".join(map(tns.encode_sb4, (28002, len(text), 0)))
            return bytes([_WARNING_MESSAGE]) + head + bytes([len(text)]) + text + result

        return encode

    def _backend(self):
        accounts, current = self._accounts, self._session

        class Recording(mirror.PostgresBackend):
            def authenticate(self, username):
                current.account = account = accounts[username.lower()]
                account.logins += 1
                super().authenticate(username)
                return account.password

            def open_session(self, attributes):
                if refusal := current.account.refusal:
                    raise BackendError(refusal[1], ora_code=refusal[0])
                super().open_session(attributes)

            def execute(self, sql, binds=()):
                current.account.statements.append(sql)
                current.account.before_statement(sql)
                return super().execute(sql, binds)

        return Recording(self._conninfo, credentials=dict.fromkeys(accounts, PASSWORD))
