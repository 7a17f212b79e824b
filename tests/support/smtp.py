"""A real SMTP server that keeps what it accepts and can be told to refuse."""

import asyncio
import email
import email.policy
import threading
import time
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import SMTP

from tests.support.servers import PATIENCE, free_port


@dataclass
class Received:
    recipients: list
    raw: bytes
    at: float

    @cached_property
    def message(self):
        return email.message_from_bytes(self.raw, policy=email.policy.default)

    @property
    def subject(self):
        return str(self.message["Subject"])

    @property
    def text(self):
        return self.message.get_body(("plain",)).get_content().replace("\r\n", "\n")

    @property
    def html(self):
        part = self.message.get_body(("html",))
        return part.get_content() if part else ""

    @property
    def attachments(self):
        return {part.get_filename(): part.get_content() for part in self.message.iter_attachments()}

    @cached_property
    def everything(self):
        return "\n".join([self.subject, self.text, self.html, *map(str, self.attachments.values())])


class SmtpServer:
    def __init__(self, **options):
        """`options` go to aiosmtpd, for TLS and login."""
        self.port = free_port()
        self.options = options
        self.mails = []
        self.offered = []  # Every body, the refused ones too.
        self.sender_replies = []  # Each refusal is used once, in order.
        self.recipient_replies = {}
        self.body_replies = []
        self.body_filter = lambda mail: None  # Gives a refusal for the mails that it dislikes.
        self.mails_per_connection = None
        self.client_names = []
        self.controller = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        self.controller = Controller(
            self, hostname="127.0.0.1", port=self.port, server_hostname="localhost", **self.options
        )
        self.controller.ready_timeout = PATIENCE
        self.controller.start()

    def stop(self):
        if self.controller:
            self.controller.stop()
            self.controller = None

    @property
    def settings(self):
        """The `smtp` section of a configuration."""
        return {"host": "127.0.0.1", "port": self.port, "tls": "none", "from": "lw@example.com"}

    async def handle_MAIL(self, server, session, envelope, address, options):
        self.client_names.append(session.host_name)
        session.mails = getattr(session, "mails", 0) + 1
        if self.mails_per_connection and session.mails > self.mails_per_connection:
            return "421 4.7.0 Too many messages on this connection"
        if self.sender_replies:
            return self.sender_replies.pop(0)
        envelope.mail_from = address
        return "250 OK"

    async def handle_RCPT(self, server, session, envelope, address, options):
        if replies := self.recipient_replies.get(address):
            return replies.pop(0)
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        mail = Received(list(envelope.rcpt_tos), envelope.original_content, time.time())
        self.offered.append(mail)
        if self.body_replies:
            return self.body_replies.pop(0)
        if refusal := self.body_filter(mail):
            return refusal
        self.mails.append(mail)
        return "250 OK"


class StagedSmtpServer(SmtpServer):
    """It can refuse, or pause, at each stage of the conversation."""

    STAGES = ("greeting", "EHLO", "MAIL", "RCPT", "DATA", "body")

    def __init__(self):
        super().__init__()
        self.refusals = defaultdict(list)  # By stage. Each is used once, in order.
        self._pause = None

    def start(self):
        self.controller = Controller(
            self, hostname="127.0.0.1", port=self.port, ready_timeout=PATIENCE
        )
        self.controller.factory = lambda: _StagedSession(self, hostname="localhost")
        self.controller.start()

    @contextmanager
    def pausing_at(self, stage):
        """Gives an event that is set once a client waits at that stage."""
        self._pause = stage, (reached := threading.Event())
        try:
            yield reached
        finally:
            self._pause = None

    async def reach(self, stage):
        """The refusal, if there is one."""
        while (pause := self._pause) and pause[0] == stage:
            pause[1].set()
            await asyncio.sleep(0.01)
        refusals = self.refusals[stage]
        return refusals.pop(0) if refusals else None

    async def handle_DATA(self, *arguments):
        return await self.reach("body") or await super().handle_DATA(*arguments)


class _StagedSession(SMTP):
    async def push(self, status):
        if status.startswith("220 ") and (refusal := await self.event_handler.reach("greeting")):
            await super().push(refusal)
            self.transport.close()
        else:
            await super().push(status)

    async def _staged(self, stage, command, argument):
        refusal = await self.event_handler.reach(stage)
        await (self.push(refusal) if refusal else command(argument))

    async def smtp_EHLO(self, argument):
        await self._staged("EHLO", super().smtp_EHLO, argument)

    async def smtp_MAIL(self, argument):
        await self._staged("MAIL", super().smtp_MAIL, argument)

    async def smtp_RCPT(self, argument):
        await self._staged("RCPT", super().smtp_RCPT, argument)

    async def smtp_DATA(self, argument):
        await self._staged("DATA", super().smtp_DATA, argument)
