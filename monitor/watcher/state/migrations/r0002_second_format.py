"""The second format. Each change is one function, and `upgrade` calls them in order."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    _remember_last_ids()
    _index_attempts_for_pages()
    _store_sign_ins()
    _store_job_series()
    _keep_plan_runs()
    _keep_deadlines()
    _place_attempts()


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


def _index_attempts_for_pages() -> None:
    for name, columns, condition in (
        ("failed", "job_id at status", "status = 'E'"),
        ("unusual", "at kind status job_id", "(kind = 'run' OR status != 'D')"),
        ("long", "at duration job_id", "duration >= 300"),
        ("renamed", "at name job_name", "name != job_name"),
        ("by_parent", "parent at", "parent IS NOT NULL"),
    ):
        op.create_index(
            f"attempts_{name}",
            "attempts",
            columns.split(),
            sqlite_where=sa.text(condition),
            postgresql_where=sa.text(condition),
        )


def _store_sign_ins() -> None:
    op.create_table(
        "sign_ins",
        sa.Column("digest", sa.Text(), primary_key=True),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("expires_at", sa.Double(), nullable=False),
    )


def _store_job_series() -> None:
    op.create_table(
        "job_series",
        sa.Column("job_id", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("uncounted", sa.JSON()),
    )


def _keep_plan_runs() -> None:
    texts = ("plan", "context", "entity", "status", "tree_digest")
    op.create_table(
        "plan_instances",
        sa.Column("repository", sa.Text(), primary_key=True),
        sa.Column("instance", sa.BigInteger(), primary_key=True, autoincrement=False),
        *(sa.Column(name, sa.Text(), nullable=False) for name in texts),
        sa.Column("run", sa.BigInteger(), nullable=False),
        sa.Column("began_at", sa.Double()),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("times", sa.LargeBinary()),
        sa.Column("runs", sa.LargeBinary(), nullable=False),
    )
    by_plan = ["repository", "plan", "context", "entity", "at"]
    op.create_index("plan_instances_by_plan", "plan_instances", by_plan)
    op.create_index("plan_instances_by_time", "plan_instances", ["at"])
    op.create_index("plan_instances_by_tree", "plan_instances", ["tree_digest"])
    op.create_table(
        "plan_trees",
        sa.Column("digest", sa.Text(), primary_key=True),
        sa.Column("steps", sa.LargeBinary(), nullable=False),
    )


def _keep_deadlines() -> None:
    op.create_table(
        "deadlines",
        sa.Column("job_id", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("rule", sa.Text(), primary_key=True),
        sa.Column("due_at", sa.Double(), primary_key=True),
        sa.Column("standing", sa.Text(), nullable=False),
        sa.Column("details", sa.JSON(), nullable=False),
    )
    op.create_index("deadlines_by_time", "deadlines", ["due_at"])
    op.create_table(
        "deadline_totals",
        sa.Column("job_id", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("met", sa.BigInteger(), nullable=False),
        sa.Column("missed", sa.BigInteger(), nullable=False),
    )
    op.create_table(
        "plan_outlooks",
        sa.Column("attempt_id", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("repository", sa.Text(), nullable=False),
        sa.Column("job_id", sa.BigInteger(), nullable=False),
        sa.Column("outlook", sa.JSON(), nullable=False),
    )


def _place_attempts() -> None:
    for name in ("place", "caller", "variables_key"):
        op.add_column("attempts", sa.Column(name, sa.Text()))
    has_counts = sa.Column("has_counts", sa.Boolean(), nullable=False, server_default=sa.true())
    op.add_column("attempts", has_counts)
