"""Tells systemd how the service is, if it was started with Type=notify."""

import os
import socket
from contextlib import suppress


def notify(*lines: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        abstract = address.startswith("@")
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager, suppress(OSError):
            manager.settimeout(1)
            manager.sendto("\n".join(lines).encode(), f"\0{address[1:]}" if abstract else address)
