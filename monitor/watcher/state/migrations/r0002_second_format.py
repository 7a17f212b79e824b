"""The second format. Each change is one function, and `upgrade` calls them in order."""

import sqlalchemy as sa
from alembic import op

from monitor.watcher.state.first_format import convert_rule_state

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    _remember_last_ids()
    _index_attempts_for_pages()
    _reword_unfinished_index()
    _index_jobs_by_name()
    _store_sign_ins()
    _store_job_series()
    _keep_plan_runs()
    _keep_deadlines()
    _place_attempts()
    _add_finding_outcomes()
    _keep_acknowledgements()
    _narrow_silences()
    _doubt_deliveries()
    _date_ongoing_findings()
    _place_rule_states()
    _keep_hints()
    _lead_with_unresolved_findings()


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


def _reword_unfinished_index() -> None:
    where = sa.text("is_current AND status != 'D' AND status != 'M' AND status != 'E'")
    op.drop_index("attempts_unfinished", "attempts")
    op.create_index(
        "attempts_unfinished",
        "attempts",
        ["repository", "kind", "status", "at"],
        sqlite_where=where,
        postgresql_where=where,
    )


def _index_jobs_by_name() -> None:
    op.create_index("jobs_by_name", "jobs", ["repository", "name"])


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
        *(sa.Column(name, sa.BigInteger()) for name in ("inserts", "updates", "deletes", "errors")),
        sa.Column("earlier_totals", sa.JSON(), nullable=False),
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
    op.add_column(
        "attempts", sa.Column("has_counts", sa.Boolean(), nullable=False, server_default=sa.true())
    )


def _add_finding_outcomes() -> None:
    for column in (
        sa.Column("closed_as", sa.Text()),
        sa.Column("cause_key", sa.Text()),
        sa.Column("streak_id", sa.BigInteger()),
        sa.Column("ignored", sa.Boolean(), nullable=False, server_default=sa.false()),
    ):
        op.add_column("findings", column)
    for name in ("closed_by", "closing_note"):
        op.add_column("alerts", sa.Column(name, sa.Text()))


def _keep_acknowledgements() -> None:
    acknowledgements = op.create_table(
        "acknowledgements",
        sa.Column(
            "id",
            sa.BigInteger().with_variant(sa.Integer(), "sqlite"),
            primary_key=True,
            autoincrement=False,
        ),
        sa.Column("alert_id", sa.BigInteger(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("comment", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("ended_at", sa.Double()),
        sa.Column("withdrawn_by", sa.Text()),
        sa.Column("cover", sa.JSON(), nullable=False),
    )
    op.create_index("acknowledgements_by_alert", "acknowledgements", ["alert_id"])
    given = "select id, acknowledged_by, acknowledged_at from alerts where acknowledged_at > 0"
    rows = [
        {"id": id_, "alert_id": id_, "name": name, "comment": "", "at": at, "cover": _cover(id_)}
        for id_, name, at in op.get_bind().execute(sa.text(given)).all()
    ]
    op.bulk_insert(acknowledgements, rows)


def _cover(alert_id: int) -> list[list[str]]:
    """Each cause of an alert with each of its receivers."""
    pairs = sa.text(
        "select distinct f.key, n.receiver from findings f "
        "join notices n on n.finding_id = f.id where f.alert_id = :alert"
    )
    return sorted(map(list, op.get_bind().execute(pairs, {"alert": alert_id})))


def _doubt_deliveries() -> None:
    op.add_column(
        "deliveries",
        sa.Column("is_in_doubt", sa.Boolean(), nullable=False, server_default=sa.true()),
    )


def _narrow_silences() -> None:
    for name in ("severities", "cover"):
        op.add_column("silences", sa.Column(name, sa.JSON(), nullable=False, server_default="[]"))
    silences = sa.table("silences", sa.column("alert_id"), sa.column("cover", sa.JSON()))
    of_alerts = sa.select(silences.c.alert_id).where(silences.c.alert_id.is_not(None)).distinct()
    for alert_id in op.get_bind().scalars(of_alerts).all():
        its = silences.update().where(silences.c.alert_id == alert_id)
        op.execute(its.values(cover=_cover(alert_id)))


def _date_ongoing_findings() -> None:
    """Format 0001 has the length of an overrun or a lapse only within the text of its reason."""
    findings = sa.table(
        "findings", *map(sa.column, ("id", "mended_at")), sa.column("facts", sa.JSON())
    )
    unresolved = sa.select(findings.c.id, findings.c.facts).where(findings.c.mended_at.is_(None))
    for id_, facts in op.get_bind().execute(unresolved).all():
        reason = facts.get("reason", "")
        if facts["label"].startswith("Still "):
            since = facts.get("began_at")
        elif reason.startswith("It had no success for "):
            since = facts.get("last_success_at")
        else:
            continue
        dated = facts | {"since": since, "limit": reason.partition("; ")[2].removesuffix(".")}
        op.execute(findings.update().where(findings.c.id == id_).values(facts=dated))


def _place_rule_states() -> None:
    """A rule state is now for a job at one place, and lists its unresolved findings."""
    connection = op.get_bind()
    old = sa.table("concerns", sa.column("repository"), sa.column("value", sa.JSON()))
    converted = [
        {"id": state["id"], "job_id": state["job_id"], "repository": repository, "value": state}
        for repository, value in connection.execute(sa.select(old)).all()
        for state in convert_rule_state(connection, value)
    ]
    op.drop_table("concerns")
    concerns = op.create_table(
        "concerns",
        sa.Column(
            "id",
            sa.BigInteger().with_variant(sa.Integer(), "sqlite"),
            primary_key=True,
            autoincrement=False,
        ),
        sa.Column("job_id", sa.BigInteger(), nullable=False),
        sa.Column("repository", sa.Text(), nullable=False),
        sa.Column("value", sa.JSON(), nullable=False),
    )
    op.create_index("concerns_by_job", "concerns", ["job_id"])
    op.bulk_insert(concerns, converted)


def _lead_with_unresolved_findings() -> None:
    oldest = "select min(id) from findings where alert_id = alerts.id and mended_at is null"
    op.execute(f"update alerts set lead_id = coalesce(({oldest}), lead_id) where closed_at is null")


def _keep_hints() -> None:
    op.add_column("attempts", sa.Column("version", sa.Text()))
    op.add_column("attempts", sa.Column("blueprint", sa.BigInteger()))
    op.create_index("findings_by_cause", "findings", ["key", "id"])
