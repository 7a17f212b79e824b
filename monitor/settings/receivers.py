"""Who is told, and through what."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from monitor.settings.addresses import Addresses
from monitor.settings.values import Model, OneOrMore, name_in

ErrorText = Literal["full", "codes", "none"]
ReceiverName = Annotated[str, name_in("receivers", "receiver")]
ReceiverNames = Annotated[tuple[ReceiverName, ...], OneOrMore]


class Receiver(Model):
    """People or a system to tell, through exactly one channel."""

    to: Addresses = Field((), description="Mail addresses.")
    cc: Addresses = Field((), description="Addresses that get a copy.")
    bcc: Addresses = Field((), description="Addresses that get a blind copy.")
    error_text: ErrorText = Field(
        "full", description="How much error text it may see, which can hold customer data."
    )
    fallback: ReceiverName | None = Field(
        None, description="A receiver that is told as well while delivery to this one fails."
    )

    @property
    def channel(self) -> str:
        return "mail"

    @model_validator(mode="after")
    def _has_one_channel(self) -> Self:
        if not (self.to or self.cc or self.bcc):
            raise ValueError("has nobody to tell. Add `to: [name@example.com]`.")
        return self
