"""What python-oracledb needs beyond its arguments: thick mode, TLS, and several addresses.

`arguments` are always those of `oracledb.connect`, as SQLAlchemy has prepared them.
"""

import re
import time
from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import partial
from typing import Any

import oracledb

from monitor.common.timeouts import close_when_done, in_thread

_ADDRESS = re.compile(r"\(ADDRESS=(?:\([^()]*\))+\)")
_EMPTY_LIST = re.compile(r"\(ADDRESS_LIST=(?:\([^()]*\))*\)")
_RETRIES = re.compile(r"\(RETRY_(?:COUNT|DELAY)=\d+\)")
_FIXED_ROUTE = re.compile(r"\(SOURCE_ROUTE=ON\)|\(FAILOVER=OFF\)")
_ACCOUNT_REFUSED = re.compile(r"ORA-(?:01017|01045|280\d\d)")

# For each descriptor, the address that is tried first. All connections of the process learn it.
_last_answered: dict[str, str] = {}


def load_client(where: str) -> None:
    """`where` is true, false or the client's folder. It holds for the whole process."""
    if where.lower() != "false":
        oracledb.init_oracle_client(lib_dir=None if where.lower() == "true" else where)


def settle_mode() -> None:
    """Until its mode is settled, the driver makes every login wait for the first to end."""
    if oracledb.is_thin_mode():
        oracledb.enable_thin_mode()  # type: ignore[no-untyped-call]


def completed(arguments: dict[str, Any]) -> dict[str, Any]:
    """Arguments in which every option takes effect."""
    if str(arguments.get("protocol")).lower() == "tcps":
        # To the driver this option is only a default, which a descriptor's own protocol beats.
        arguments = _with_descriptor(arguments)
        arguments["dsn"] = arguments["dsn"].replace("(PROTOCOL=tcp)", "(PROTOCOL=tcps)")
    if not oracledb.is_thin_mode() and _can_resolve(arguments):
        # Passed through, the address reaches Oracle's client without our timeouts or `config_dir`.
        arguments = {"thick_mode_dsn_passthrough": False, **arguments}
    return arguments


def connect_with_failover(arguments: dict[str, Any], timeout: float) -> oracledb.Connection:
    """Logs in at one of a descriptor's addresses, such as those of RAC or Data Guard.

    The driver waits for ever at a listener that accepts and then says nothing, and never reaches
    the addresses behind it. Here each address has a share of the time before the next is tried.
    """
    choices = _one_for_each_address(arguments)
    if len(choices) == 1:
        return oracledb.connect(**choices[0])
    choices.sort(key=lambda choice: _host_of(choice) != _last_answered.get(arguments["dsn"]))
    logins: dict[Future[oracledb.Connection], str] = {}
    error: BaseException = TimeoutError(f"no answer to the login in {timeout:g} s")
    deadline = time.monotonic() + timeout
    try:
        while choices or logins:
            if choices:
                choice = choices.pop(0)
                logins[in_thread("login", partial(oracledb.connect, **choice))] = _host_of(choice)
            share = (deadline - time.monotonic()) / (len(choices) + 1)
            done, _ = wait(logins, share, FIRST_COMPLETED)
            if not done and not choices:
                break
            for login in done:
                host, failure = logins.pop(login), login.exception()
                # A wrong password is as wrong at the next address, and would count twice.
                if failure is None or _ACCOUNT_REFUSED.search(str(failure)):
                    _last_answered[arguments["dsn"]] = host
                    return login.result()
                error = failure
        raise error
    finally:
        for login in logins:
            close_when_done(login)


def _host_of(choice: dict[str, Any]) -> str:
    return "".join(_ADDRESS.findall(choice["dsn"]))


def _one_for_each_address(arguments: dict[str, Any]) -> list[dict[str, Any]]:
    if not _can_resolve(arguments):
        return [arguments]
    whole = _with_descriptor(arguments)
    # A login that was given up would go on retrying, with a password that may be wrong.
    text, retries = _RETRIES.subn("", whole["dsn"])
    whole |= {"dsn": text, "retry_count": 0}
    if len(_ADDRESS.findall(text)) < 2 or _FIXED_ROUTE.search(text):
        return [whole if retries else arguments]
    if text.startswith("(DESCRIPTION_LIST="):
        text = text.removesuffix(")")
    choices = []
    for description in text.split("(DESCRIPTION=")[1:]:
        rest = _EMPTY_LIST.sub("", _ADDRESS.sub("", description))
        for address in _ADDRESS.findall(description):
            choices.append(whole | {"dsn": f"(DESCRIPTION={address}{rest}"})
    return choices


def _parameters(arguments: dict[str, Any]) -> oracledb.ConnectParams:
    options = {name: value for name, value in arguments.items() if name != "dsn"}
    parameters: oracledb.ConnectParams = oracledb.ConnectParams(**options)
    parameters.parse_connect_string(arguments["dsn"])
    return parameters


def _can_resolve(arguments: dict[str, Any]) -> bool:
    """Oracle's client also finds names where the driver does not look, such as in LDAP."""
    try:
        return bool(arguments.get("dsn") and _parameters(arguments))
    except oracledb.Error:
        return False


def _with_descriptor(arguments: dict[str, Any]) -> dict[str, Any]:
    """The same arguments, with a TNS name or any other form of address written out in full."""
    parameters = _parameters(arguments)
    text = parameters.get_connect_string()
    # The driver writes neither the quotes around these, nor that a name need not match.
    for value in {*_each(parameters.ssl_server_cert_dn), *_each(parameters.wallet_location)}:
        if value:
            text = text.replace(f"={value})", f'="{value}")')
    must_match = any(_each(parameters.ssl_server_dn_match))
    return {**arguments, "dsn": text, "ssl_server_dn_match": must_match}


def _each(value: Any) -> list[Any]:
    """The driver gives a list where a descriptor has several descriptions."""
    return value if isinstance(value, list) else [value]
