"""The second format. Each change is one function, and `upgrade` calls them in order."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    _remember_last_ids()


def _remember_last_ids() -> None:
    last_ids = op.create_table(
        "last_ids",
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("last", sa.BigInteger(), nullable=False),
    )
    for name in ("alerts", "attempts", "findings", "jobs", "mails", "notices", "silences"):
        highest = sa.func.coalesce(sa.func.max(sa.table(name, sa.column("id")).c.id), 0)
        op.execute(
            last_ids.insert().from_select(["name", "last"], sa.select(sa.literal(name), highest))
        )
