"""The journal's second format. It only adds, so an older agent can finish what it has in hand."""

import json

import sqlalchemy as sa
from alembic import op

from monitor.common.masking import MASK, mask

revision = "0002"
down_revision = "0001"

_ROOT_STEP = 1


def upgrade() -> None:
    _keep_statements_of_tasks()
    _log_startup_variables()
    _note_sessions_done_by_themselves()
    _remember_purged_later_runs()
    _record_the_queues_version()
    _remember_filled_columns()


def _keep_statements_of_tasks() -> None:
    for name in ("task_name3", "def_txt", "col_txt", "col_conn_name"):
        op.add_column("snp_sess_task_log", sa.Column(name, sa.Text()))
    for name in ("task_type", "col_txt"):
        op.add_column("snp_sb_task", sa.Column(name, sa.Text()))
    op.execute("update snp_sb_task set task_name3 = task_name1, task_type = 'S'")


def _log_startup_variables() -> None:
    op.add_column("snp_lpi_var_log", sa.Column("lw_startup", sa.Boolean()))
    runs = sa.text(
        "select i_lp_inst, nb_run, start_date, lw_start "
        "from snp_lpi_run join snp_lp_inst using (i_lp_inst)"
    )
    rows = []
    for run in op.get_bind().execute(runs).mappings():
        variables = json.loads(run["lw_start"])["variables"]
        values = variables["values"] | dict.fromkeys(variables["withheld"], MASK)
        rows += [
            {**run, "name": name, "value": value and mask(value)} for name, value in values.items()
        ]
    add = sa.text(
        "insert into snp_lpi_var_log "
        "(i_lp_inst, i_lp_step, nb_run, var_name, start_date, var_value, lw_startup) "
        f"values (:i_lp_inst, {_ROOT_STEP}, :nb_run, :name, :start_date, :value, true) "
        "on conflict do nothing"
    )
    if rows:
        op.get_bind().execute(add, rows)


def _note_sessions_done_by_themselves() -> None:
    """A failed step's session is gone only if it later succeeded, or if its plan keeps none."""
    op.add_column("snp_lpi_step_log", sa.Column("lw_session_done", sa.Boolean()))
    without_session = sa.text(
        "select l.sess_no, s.restart_type, i.lw_plan from snp_lpi_step_log l "
        "join snp_lpi_step s on s.i_lp_inst = l.i_lp_inst and s.i_lp_step = l.i_lp_step "
        "join snp_lp_inst i on i.i_lp_inst = l.i_lp_inst "
        "where l.status = 'E' and l.sess_no is not null "
        "and not exists (select 1 from snp_session where sess_no = l.sess_no)"
    )
    done = [
        {"number": row.sess_no}
        for row in op.get_bind().execute(without_session)
        if row.restart_type != "RN" or json.loads(row.lw_plan).get("log_sessions") != "never"
    ]
    note = sa.text("update snp_lpi_step_log set lw_session_done = true where sess_no = :number")
    if done:
        op.get_bind().execute(note, done)


def _remember_purged_later_runs() -> None:
    op.add_column("snp_lp_inst", sa.Column("lw_overtaken_by", sa.BigInteger()))


def _record_the_queues_version() -> None:
    op.create_table("lw_queue_version", sa.Column("migration", sa.Text(), primary_key=True))


def _remember_filled_columns() -> None:
    op.create_table(
        "lw_filled_columns",
        sa.Column("load_key", sa.Text(), primary_key=True),
        sa.Column("names", sa.Text(), nullable=False),
    )
