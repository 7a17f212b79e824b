"""Forgets what is older than `state.keep`, but never a failure's fingerprint or anything owed."""

from collections.abc import Set

from sqlalchemy import ColumnElement, Table, delete, exists, func, select, tuple_

from monitor.watcher.state.job_series import forget_series
from monitor.watcher.state.store import Store, chunks
from monitor.watcher.state.tables import (
    PENDING,
    alerts,
    attempts,
    concerns,
    deadline_totals,
    deadlines,
    deliveries,
    findings,
    jobs,
    mails,
    notices,
    plan_instances,
    plan_trees,
    silences,
    threads,
)

_BATCH = 5000


def prune(store: Store, horizon: float) -> None:
    a, f, n, m = attempts.c, findings.c, notices.c, mails.c
    undelivered = select(deliveries.c.mail_id).where(PENDING)
    is_settled = (
        n.waived.is_not(None)
        | n.due_at.is_(None)
        | (n.mail_id.is_not(None) & n.mail_id.not_in(undelivered))
    )
    old_findings = select(f.id).where(f.found_at < horizon)
    old_mails = (m.made_at < horizon) & m.id.not_in(undelivered)
    old_alerts = (alerts.c.closed_at < horizon) & ~exists().where(
        n.alert_id == alerts.c.id, n.mail_id.is_(None), n.waived.is_(None), n.due_at.is_not(None)
    )
    leads = select(alerts.c.lead_id)
    for table, is_old in (
        (attempts, (a.at < horizon) & (~a.is_current | a.status.in_(["D", "M"]))),
        (notices, n.finding_id.in_(old_findings) & is_settled),
        (threads, threads.c.alert_id.in_(select(alerts.c.id).where(old_alerts))),
        (alerts, old_alerts),
        (
            findings,
            (f.found_at < horizon) & f.id.not_in(leads) & ~exists().where(n.finding_id == f.id),
        ),
        (deliveries, deliveries.c.mail_id.in_(select(m.id).where(old_mails))),
        (mails, old_mails),
        (silences, silences.c.ends_at < horizon),
        (deadlines, deadlines.c.due_at < horizon),
        (deadline_totals, ~exists().where(jobs.c.id == deadline_totals.c.job_id)),
        (plan_instances, plan_instances.c.at < horizon),
        (plan_trees, ~exists().where(plan_instances.c.tree_digest == plan_trees.c.digest)),
    ):
        _delete(store, table, is_old)


def forget_jobs(store: Store, repository: str, spared: Set[int], horizon: float) -> set[int]:
    """Delete the jobs of which nothing else is left, and give their ids."""
    j = jobs.c
    idle = select(j.id).where(
        j.repository == repository,
        func.coalesce(j.last_at, 0) < horizon,
        ~exists().where(attempts.c.job_id == j.id),
        ~exists().where(concerns.c.job_id == j.id),
    )
    with store.reading() as connection:
        forgotten = set(connection.scalars(idle)) - spared
        if forgotten:
            forgotten -= set(connection.scalars(select(findings.c.job_id).distinct()))
    for chunk in chunks(forgotten):
        with store.writing() as connection:
            forget_series(connection, repository, chunk)
            connection.execute(delete(jobs).where(j.id.in_(chunk)))
    return forgotten


def _delete(store: Store, table: Table, is_old: ColumnElement[bool]) -> None:
    """In small transactions, so that polling goes on between them."""
    keys = list(table.primary_key)
    batch = select(*keys).where(is_old).limit(_BATCH).correlate(None)
    while True:
        with store.writing() as connection:
            if connection.execute(delete(table).where(tuple_(*keys).in_(batch))).rowcount < _BATCH:
                return
