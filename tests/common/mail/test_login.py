"""TLS, passwords and OAuth, through `watch --once` against real servers."""

import base64
import json
from contextlib import ExitStack

import pytest
from aiosmtpd.smtp import AuthResult

from monitor.common.mail.oauth import token_request
from monitor.common.settings.smtp import OAuth
from tests.support.hook import Hook
from tests.support.smtp import SmtpServer
from tests.support.tls import private_tls

PASSWORD = "pä$$ wörd#:'\"\\1"
LOGIN = {"username": "loadwatch", "password": PASSWORD}
PRIVATE = {"ca_file": "ca.pem"}

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")


class LoginServer(SmtpServer):
    """It would take a password in clear too, so that sending one shows."""

    def __init__(self, **options):
        self.logins = []
        self.valid_token = "token-one"
        super().__init__(
            authenticator=self._check, auth_required=True, auth_require_tls=False, **options
        )

    def _check(self, server, session, envelope, mechanism, data):
        self.logins.append((data.login.decode(), data.password.decode()))
        return AuthResult(success=self.logins[-1] == tuple(LOGIN.values()), handled=False)

    async def auth_XOAUTH2(self, server, arguments):
        self.logins.append(base64.b64decode(arguments[1]).decode())
        if self.logins[-1].endswith(f"Bearer {self.valid_token}\x01\x01"):
            return AuthResult(success=True)
        await server.challenge_auth('{"status":"401"}')
        return AuthResult(success=False, handled=False)


@pytest.fixture
def serve(site, caplog):
    """Starts a server that speaks `speaks`, and aims the site at it with a failure to mail."""
    caplog.set_level("CRITICAL", "mail.log")  # The server's own tracebacks.
    caplog.set_level("INFO", "monitor")
    with ExitStack() as stack:

        def start(speaks, certified="127.0.0.1", **settings):
            context = private_tls(site.folder, certified)
            options = {"starttls": {"tls_context": context}, "implicit": {"ssl_context": context}}
            site.smtp = stack.enter_context(LoginServer(**options.get(speaks, {})))
            plain = {key: value for key, value in site.smtp.settings.items() if key != "tls"}
            site.configure(smtp=plain | settings)
            site.once()
            site.odi.session("LOAD_SALES", "E")
            return site.smtp

        yield start


@pytest.fixture
def tokens():
    with Hook() as server:
        server.usual = 200, json.dumps({"access_token": "token-one", "expires_in": 3599})
        yield server


def oauth(tokens, **keys):
    secret = {"client_id": "app", "client_secret": "s3cret~value+/="}
    return secret | {"token_url": f"{tokens.url}/token", **keys}


@pytest.mark.parametrize(
    ("speaks", "settings"),
    [("starttls", {}), ("implicit", {"tls": "implicit"}), ("none", {"tls": "none"})],
)
def test_it_logs_in_with_any_password(site, serve, speaks, settings):
    server = serve(speaks, **LOGIN, **PRIVATE, **settings)
    assert len(site.once()) == 1
    assert server.logins == [("loadwatch", PASSWORD)]


@pytest.mark.parametrize(
    ("speaks", "settings", "hint"),
    [
        ("none", PRIVATE, "Use a port that offers STARTTLS"),
        ("implicit", {**PRIVATE, "timeout": "1s"}, "set `tls: implicit`"),
        ("starttls", {**PRIVATE, "tls": "implicit"}, "try `tls: starttls`"),
        ("starttls", {}, "set `ca_file`"),
        ("implicit", {"tls": "implicit"}, "set `ca_file`"),
        ("starttls", {**PRIVATE, "certified": "other.example.com"}, "Check `host`"),
    ],
)
def test_without_trusted_tls_no_password_is_sent(site, serve, cli, speaks, settings, hint):
    server = serve(speaks, **LOGIN, **settings)
    outcome = cli("watch", "--once")
    assert outcome.status == 1
    assert hint in outcome.err
    assert "Traceback" not in outcome.err
    assert (server.logins, server.offered) == ([], [])


def test_without_starttls_no_token_is_sent(site, serve, tokens):
    server = serve("none", oauth=oauth(tokens, tenant="example.com"))
    assert site.once() == []
    assert server.logins == []


def test_a_missing_login_is_named_and_mail_waits_for_it(site, serve):
    serve("starttls", **PRIVATE)
    assert site.once() == []
    assert "It wants a login" in site.outcome.problems[0]
    site.configure(smtp=site.settings["smtp"] | LOGIN)
    assert len(site.once()) == 1


def test_a_wrong_password_is_tried_seldom_and_never_shown(site, serve, caplog):
    server = serve("starttls", **PRIVATE, username="loadwatch", password="not-the-one")
    assert site.start() + site.run(600, step=10) == []
    assert 0 < len(server.logins) <= 10  # Five connections, each trying PLAIN and LOGIN.
    assert "Check the login" in caplog.text
    assert "not-the-one" not in caplog.text


@pytest.mark.parametrize("saved", ["{}", "{}\n", "{}\r\n", "\ufeff{}\r\n"])
def test_a_password_can_come_from_a_file(site, serve, saved):
    (site.folder / "secret").write_bytes(saved.format(PASSWORD).encode())
    serve("starttls", **PRIVATE, username="loadwatch", password="${file:secret}")
    assert len(site.once()) == 1


def test_microsoft_365_logs_in_as_the_application_and_keeps_its_token(site, serve, tokens):
    server = serve("starttls", **PRIVATE, oauth=oauth(tokens, tenant="example.com"))
    assert len(site.once()) == 1
    site.odi.session("LOAD_STOCK", "E")
    assert len(site.once()) == 1
    assert server.logins == ["user=lw@example.com\x01auth=Bearer token-one\x01\x01"] * 2
    assert [request.form for request in tokens.offered] == [
        {
            "grant_type": "client_credentials",
            "client_id": "app",
            "client_secret": "s3cret~value+/=",
            "scope": "https://outlook.office365.com/.default",
        }
    ]


def test_gmail_trades_its_refresh_token_whenever_the_last_token_has_expired(site, serve, tokens):
    tokens.usual = 200, json.dumps({"access_token": "token-one", "expires_in": 5})
    keys = oauth(tokens, refresh_token="1//refresh")
    server = serve("starttls", **PRIVATE, username="me@example.com", oauth=keys)
    site.once()
    site.odi.session("LOAD_STOCK", "E")
    site.once()
    assert len(server.mails) == len(tokens.offered) == 2
    assert server.logins[0].startswith("user=me@example.com\x01")
    assert tokens.offered[0].form == {
        "grant_type": "refresh_token",
        "client_id": "app",
        "client_secret": "s3cret~value+/=",
        "refresh_token": "1//refresh",
    }


@pytest.mark.parametrize(
    ("key", "url"),
    [
        ("tenant", "https://login.microsoftonline.com/id/oauth2/v2.0/token"),
        ("refresh_token", "https://oauth2.googleapis.com/token"),
    ],
)
def test_the_provider_follows_from_the_keys(key, url):
    settings = OAuth(client_id="app", client_secret="abc", **{key: "id"})
    assert token_request(settings)[0] == url


def test_a_token_that_is_refused_is_replaced(site, serve, tokens):
    tokens.replies = [(200, json.dumps({"access_token": "revoked", "expires_in": 3599}))]
    serve("starttls", **PRIVATE, oauth=oauth(tokens, tenant="example.com"))
    assert site.start() == []
    assert len(site.run(30)) == 1


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        ((401, '{"error_description": "AADSTS7000215: Bad s3cret~value+/=\\r\\nTrace"}'), "AADSTS"),
        ((503, "<html>Down</html>"), "HTTP 503"),
        ((200, "[]"), "it gave no token"),
    ],
)
def test_mail_waits_for_the_token_server(site, serve, tokens, reply, said):
    tokens.replies = [reply]
    serve("starttls", **PRIVATE, oauth=oauth(tokens, tenant="example.com"))
    assert site.once() == []
    assert said in site.outcome.problems[0]
    assert "s3cret" not in site.outcome.problems[0]
    assert len(site.once()) == 1


APP = {"client_id": "app", "client_secret": "abc"}


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"username": "me"}, "both `username` and `password`"),
        ({"username": "me", "password": "${file:absent}"}, "cannot read"),
        ({"port": 465}, "Add `tls: implicit`"),
        ({"host": "127.0.0.1:25"}, "`port` takes the port"),
        ({"ca_file": "loadwatch.yaml"}, "not a certificate"),
        ({"oauth": APP}, "`tenant` for Microsoft 365"),
        ({"oauth": APP | {"tenant": "t", "refresh_token": "r"}}, "Remove one"),
        ({"oauth": APP | {"tenant": "t"}, **LOGIN}, "both `password` and `oauth`"),
        ({"oauth": APP | {"token_url": "http://127.0.0.2/token"}}, "must start with https://"),
    ],
)
def test_a_mistake_in_the_server_settings_is_named_at_load(site, cli, settings, said):
    site.configure(smtp={"host": "127.0.0.1", "port": site.smtp.port, "from": "a@b.c"} | settings)
    outcome = cli("watch", "--once")
    assert outcome.status == 2
    assert said in outcome.err
    assert "loadwatch.yaml:" in outcome.err
