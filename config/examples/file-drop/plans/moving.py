"""Moves the example's files."""

import shutil
from pathlib import Path

HOME = Path(__file__).resolve().parents[1]


def archive(file: str, session: int) -> None:
    """The session's number keeps today's file from overwriting yesterday's of the same name."""
    (HOME / "archive").mkdir(exist_ok=True)
    shutil.move(file, HOME / "archive" / f"{session}-{Path(file).name}")


def deliver() -> None:
    (HOME / "drop").mkdir(exist_ok=True)
    partial = shutil.copy(HOME / "samples" / "sales.csv", HOME / "drop" / "sales.part")
    Path(partial).rename(HOME / "drop" / "sales.csv")
