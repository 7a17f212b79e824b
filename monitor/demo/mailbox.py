"""A mail server on loopback that saves what it is sent."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from email import message_from_bytes, policy
from pathlib import Path
from queue import Queue
from typing import Any

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import Envelope


@dataclass(frozen=True)
class Received:
    """A mail that has arrived."""

    to: str
    subject: str
    text: str
    html: Path


class Mailbox:
    """Takes the demo's mail, saves it to a folder and queues it to be shown."""

    def __init__(self, folder: Path) -> None:
        self.port = free_port()
        self.arrivals: Queue[Received] = Queue()
        self._folder = folder
        self._count = 0

    @contextmanager
    def listening(self) -> Iterator[None]:
        self._folder.mkdir()
        server = Controller(self, "127.0.0.1", self.port, server_hostname="localhost")
        server.start()
        try:
            yield
        finally:
            server.stop()

    async def handle_DATA(self, _server: object, _session: object, envelope: Envelope) -> str:
        content = envelope.original_content or b""
        message: Any = message_from_bytes(content, policy=policy.default)
        text, html = (message.get_body([kind]).get_content() for kind in ("plain", "html"))
        self._count += 1
        file = self._folder / f"{self._count}.html"
        file.write_text(html, "utf-8", newline="")
        file.with_suffix(".eml").write_bytes(content)
        self.arrivals.put(Received(message["To"], message["Subject"], text, file))
        return "250 OK"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])
