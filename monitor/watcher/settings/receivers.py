"""Who is told, and through what."""

import logging
import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, SecretStr, model_validator

from monitor.common.settings.addresses import Addresses
from monitor.common.settings.network import Authority, SecretWebAddress, secret_address
from monitor.common.settings.values import Duration, Model, OneOrMore, Secret, name_in

ErrorText = Literal["full", "codes", "none"]
ReceiverName = Annotated[str, name_in("receivers", "receiver")]
ReceiverNames = Annotated[tuple[ReceiverName, ...], OneOrMore]


def _headers(headers: dict[str, SecretStr]) -> dict[str, SecretStr]:
    for name, value in headers.items():
        if not re.fullmatch(r"[\w-]+", name, re.ASCII):
            raise ValueError(f"'{name}' is not a header's name. Use letters, digits and hyphens.")
        if not re.fullmatch(r"[!-~]([ -~]*[!-~])?", value.get_secret_value()):
            raise ValueError(f"{name} must be one line of ASCII, with no space at either end.")
    return headers


def _apprise_address(value: SecretStr) -> SecretStr:
    try:
        from apprise import Apprise
    except ImportError:
        raise ValueError('needs Apprise. Install Loadwatch with its "chat" extra.') from None
    # Its log would repeat parts of the address. We report its failures ourselves.
    logging.getLogger("apprise").propagate = False
    address = secret_address(value)
    if Apprise.instantiate(address.get_secret_value()) is None:
        raise ValueError(
            "Apprise does not accept this address. Its form for each service is at "
            "https://github.com/caronc/apprise."
        )
    return address


class Webhook(Model):
    """A server that is sent JSON. Where nothing but `url` is needed, the address alone will do."""

    url: SecretWebAddress = Field(description="Where to POST. It is kept as a secret.")
    headers: Annotated[dict[str, Secret], AfterValidator(_headers)] = Field(
        {}, description="Further headers, such as Authorization."
    )
    ca_file: Authority | None = Field(
        None, description="The certificate of a private authority, in PEM form."
    )
    timeout: Duration = Field(10, ge=0.1, description="The longest that one call may take.")

    @model_validator(mode="before")
    @classmethod
    def _from_address(cls, value: Any) -> Any:
        return {"url": value} if isinstance(value, str) else value


class Receiver(Model):
    """People or a system to tell, through exactly one channel."""

    to: Addresses = Field((), description="Mail addresses.")
    cc: Addresses = Field((), description="Addresses that get a copy.")
    bcc: Addresses = Field((), description="Addresses that get a blind copy.")
    webhook: Webhook | None = Field(None, description="Instead of mail: a server to POST JSON to.")
    apprise: Annotated[Secret, AfterValidator(_apprise_address)] | None = Field(
        None, description="Instead of mail: an Apprise address, for Teams, Slack and the like."
    )
    error_text: ErrorText = Field(
        "full", description="How much error text it may see, which can hold customer data."
    )
    fallback: ReceiverName | None = Field(
        None, description="A receiver that is told as well while delivery to this one fails."
    )

    @property
    def channel(self) -> str:
        return self._channels()[0]

    def _channels(self) -> list[str]:
        mail = self.to or self.cc or self.bcc
        given = {"mail": mail, "webhook": self.webhook, "apprise": self.apprise}
        return [name for name, value in given.items() if value]

    @model_validator(mode="after")
    def _has_one_channel(self) -> Self:
        channels = self._channels()
        if not channels:
            raise ValueError(
                "has nobody to tell. Add `to: [name@example.com]`, `webhook` or `apprise`."
            )
        if len(channels) > 1:
            raise ValueError(
                f"has {' and '.join(channels)}. Make a receiver of each, and notify them all."
            )
        return self
