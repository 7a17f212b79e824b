"""The mail server."""

from typing import Literal, Self

from pydantic import Field, model_validator

from monitor.settings.addresses import MailAddress
from monitor.settings.values import Duration, ExistingPath, Model, Secret


class Smtp(Model):
    """The mail server."""

    host: str = Field(min_length=1, description="Its name or address.")
    port: int | None = Field(
        None, ge=1, le=65535, description="By default 587, 465 or 25, according to `tls`."
    )
    tls: Literal["starttls", "implicit", "none"] = Field(
        "starttls", description="With `starttls`, a server that does not offer it is refused."
    )
    ca_file: ExistingPath | None = Field(
        None, description="The certificate of a private authority, in PEM form."
    )
    sender: MailAddress = Field(alias="from", description="The sender's address.")
    username: str | None = Field(None, description="The login, if the server wants one.")
    password: Secret | None = Field(None, description="The login's password.")
    timeout: Duration = Field(20, ge=0.1, description="The longest wait for one answer.")

    @model_validator(mode="after")
    def _login_is_whole(self) -> Self:
        if (self.username is None) != (self.password is None):
            raise ValueError("a login needs both `username` and `password`.")
        return self

    @property
    def effective_port(self) -> int:
        return self.port or {"starttls": 587, "implicit": 465, "none": 25}[self.tls]
