"""The journal's first format."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "lw_schedule",
        sa.Column("schedule_key", sa.Text(), nullable=False),
        sa.Column("settled_until", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("schedule_key"),
    )
    op.create_table(
        "lw_stop",
        sa.Column("ticket", ID, autoincrement=False),
        sa.Column("immediate", sa.Boolean(), nullable=False),
        sa.Column("cause", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("ticket", "immediate"),
    )
    op.create_table(
        "lw_worker",
        sa.Column("worker_id", sa.Text(), nullable=False),
        sa.Column("beat_at", sa.Double(), nullable=False),
        sa.Column("machine", sa.Text()),
        sa.Column("pid", sa.BigInteger()),
        sa.PrimaryKeyConstraint("worker_id"),
    )
    op.create_table(
        "snp_id",
        sa.Column("id_tbl", sa.Text(), nullable=False),
        sa.Column("id_next", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id_tbl"),
    )
    op.create_table(
        "snp_lp_inst",
        sa.Column("i_lp_inst", ID, autoincrement=False),
        sa.Column("global_id", sa.Text()),
        sa.Column("load_plan_name", sa.Text()),
        sa.Column("context_code", sa.Text()),
        sa.Column("lagent_name", sa.Text()),
        sa.Column("sess_keywords", sa.Text()),
        sa.Column("first_date", sa.DateTime()),
        sa.Column("last_date", sa.DateTime()),
        sa.Column("lw_folder", sa.Text()),
        sa.Column("lw_plan", sa.Text()),
        sa.Column("lw_start", sa.Text()),
        sa.Column("lw_keep_seconds", sa.Double()),
        sa.PrimaryKeyConstraint("i_lp_inst"),
    )
    op.create_index("idx_lpi_date", "snp_lp_inst", ["last_date"])
    op.create_table(
        "snp_lpi_exc_log",
        sa.Column("i_lp_inst", ID, autoincrement=False),
        sa.Column("i_lp_step", ID, autoincrement=False),
        sa.Column("nb_run", ID, autoincrement=False),
        sa.Column("i_lp_step_except", ID, autoincrement=False),
        sa.Column("start_date", sa.DateTime()),
        sa.Column("end_date", sa.DateTime()),
        sa.Column("duration", sa.Double()),
        sa.Column("status", sa.Text()),
        sa.Column("return_code", sa.Text()),
        sa.Column("error_message", sa.Text()),
        sa.Column("sess_keywords", sa.Text()),
        sa.Column("sess_no", sa.BigInteger()),
        sa.Column("nb_row", sa.BigInteger()),
        sa.Column("nb_ins", sa.BigInteger()),
        sa.Column("nb_upd", sa.BigInteger()),
        sa.Column("nb_del", sa.BigInteger()),
        sa.Column("nb_err", sa.BigInteger()),
        sa.PrimaryKeyConstraint("i_lp_inst", "i_lp_step", "nb_run", "i_lp_step_except"),
    )
    op.create_index("idx_lpiel_sn", "snp_lpi_exc_log", ["sess_no"])
    op.create_table(
        "snp_lpi_run",
        sa.Column("i_lp_inst", ID, autoincrement=False),
        sa.Column("nb_run", ID, autoincrement=False),
        sa.Column("global_id", sa.Text()),
        sa.Column("load_plan_name", sa.Text()),
        sa.Column("context_code", sa.Text()),
        sa.Column("lagent_name", sa.Text()),
        sa.Column("user_name", sa.Text()),
        sa.Column("start_date", sa.DateTime()),
        sa.Column("end_date", sa.DateTime()),
        sa.Column("first_date", sa.DateTime()),
        sa.Column("last_date", sa.DateTime()),
        sa.Column("duration", sa.Double()),
        sa.Column("status", sa.Text()),
        sa.Column("return_code", sa.Text()),
        sa.Column("error_message", sa.Text()),
        sa.Column("lw_worker", sa.Text()),
        sa.Column("lw_process", sa.Text()),
        sa.Column("lw_entity", sa.Text()),
        sa.Column("lw_ticket", sa.BigInteger()),
        sa.PrimaryKeyConstraint("i_lp_inst", "nb_run"),
    )
    op.create_index("idx_lpi_run", "snp_lpi_run", ["last_date"])
    op.create_index(
        "lw_run_unfinished",
        "snp_lpi_run",
        ["load_plan_name"],
        sqlite_where=sa.text("status in ('W', 'R')"),
        postgresql_where=sa.text("status in ('W', 'R')"),
    )
    op.create_table(
        "snp_lpi_step",
        sa.Column("i_lp_inst", ID, autoincrement=False),
        sa.Column("i_lp_step", ID, autoincrement=False),
        sa.Column("par_i_lp_step", sa.BigInteger()),
        sa.Column("step_order", sa.BigInteger()),
        sa.Column("lp_step_name", sa.Text()),
        sa.Column("lp_step_type", sa.Text()),
        sa.Column("ind_enabled", sa.Text()),
        sa.Column("restart_type", sa.Text()),
        sa.Column("except_behavior", sa.Text()),
        sa.Column("scen_name", sa.Text()),
        sa.Column("scen_version", sa.Text()),
        sa.Column("lw_marked_complete", sa.Boolean()),
        sa.PrimaryKeyConstraint("i_lp_inst", "i_lp_step"),
    )
    op.create_table(
        "snp_lpi_step_log",
        sa.Column("i_lp_inst", ID, autoincrement=False),
        sa.Column("i_lp_step", ID, autoincrement=False),
        sa.Column("nb_run", ID, autoincrement=False),
        sa.Column("start_date", sa.DateTime()),
        sa.Column("end_date", sa.DateTime()),
        sa.Column("duration", sa.Double()),
        sa.Column("status", sa.Text()),
        sa.Column("return_code", sa.Text()),
        sa.Column("error_message", sa.Text()),
        sa.Column("sess_keywords", sa.Text()),
        sa.Column("sess_no", sa.BigInteger()),
        sa.Column("nb_row", sa.BigInteger()),
        sa.Column("nb_ins", sa.BigInteger()),
        sa.Column("nb_upd", sa.BigInteger()),
        sa.Column("nb_del", sa.BigInteger()),
        sa.Column("nb_err", sa.BigInteger()),
        sa.Column("lw_ignored", sa.Boolean()),
        sa.PrimaryKeyConstraint("i_lp_inst", "i_lp_step", "nb_run"),
        sqlite_with_rowid=False,
    )
    op.create_index("idx_lpist_sn", "snp_lpi_step_log", ["sess_no"])
    op.create_table(
        "snp_lpi_var_log",
        sa.Column("i_lp_inst", ID, autoincrement=False),
        sa.Column("i_lp_step", ID, autoincrement=False),
        sa.Column("nb_run", ID, autoincrement=False),
        sa.Column("var_name", sa.Text(), nullable=False),
        sa.Column("start_date", sa.DateTime()),
        sa.Column("var_value", sa.Text()),
        sa.PrimaryKeyConstraint("i_lp_inst", "i_lp_step", "nb_run", "var_name"),
    )
    op.create_table(
        "snp_sb",
        sa.Column("sb_no", ID, autoincrement=False),
        sa.Column("scen_name", sa.Text()),
        sa.Column("scen_version", sa.Text()),
        sa.PrimaryKeyConstraint("sb_no"),
    )
    op.create_table(
        "snp_sb_step",
        sa.Column("sb_no", ID, autoincrement=False),
        sa.Column("nno", ID, autoincrement=False),
        sa.Column("step_name", sa.Text()),
        sa.Column("step_type", sa.Text()),
        sa.Column("lw_digest", sa.Text()),
        sa.PrimaryKeyConstraint("sb_no", "nno"),
    )
    op.create_table(
        "snp_sb_task",
        sa.Column("sb_no", ID, autoincrement=False),
        sa.Column("nno", ID, autoincrement=False),
        sa.Column("scen_task_no", ID, autoincrement=False),
        sa.Column("task_name1", sa.Text()),
        sa.Column("task_name2", sa.Text()),
        sa.Column("task_name3", sa.Text()),
        sa.Column("def_txt", sa.Text()),
        sa.PrimaryKeyConstraint("sb_no", "nno", "scen_task_no"),
    )
    op.create_table(
        "snp_sess_task_log",
        sa.Column("sess_no", ID, autoincrement=False),
        sa.Column("nno", ID, autoincrement=False),
        sa.Column("nb_run", ID, autoincrement=False),
        sa.Column("scen_task_no", ID, autoincrement=False),
        sa.Column("sb_no", sa.BigInteger()),
        sa.Column("task_beg", sa.DateTime()),
        sa.Column("task_end", sa.DateTime()),
        sa.Column("task_dur", sa.Double()),
        sa.Column("task_status", sa.Text()),
        sa.Column("task_rc", sa.Text()),
        sa.Column("error_message", sa.Text()),
        sa.Column("def_conn_name", sa.Text()),
        sa.Column("execution_summary", sa.Text()),
        sa.Column("nb_row", sa.BigInteger()),
        sa.Column("nb_ins", sa.BigInteger()),
        sa.Column("nb_upd", sa.BigInteger()),
        sa.Column("nb_del", sa.BigInteger()),
        sa.Column("nb_err", sa.BigInteger()),
        sa.PrimaryKeyConstraint("sess_no", "nno", "nb_run", "scen_task_no"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "snp_session",
        sa.Column("sess_no", ID, autoincrement=False),
        sa.Column("global_id", sa.Text()),
        sa.Column("sess_name", sa.Text()),
        sa.Column("scen_name", sa.Text()),
        sa.Column("scen_version", sa.Text()),
        sa.Column("context_code", sa.Text()),
        sa.Column("agent_name", sa.Text()),
        sa.Column("user_name", sa.Text()),
        sa.Column("sess_keywords", sa.Text()),
        sa.Column("sess_status", sa.Text()),
        sa.Column("sess_rc", sa.Text()),
        sa.Column("error_message", sa.Text()),
        sa.Column("startup_variables", sa.Text()),
        sa.Column("parent_sess_no", sa.BigInteger()),
        sa.Column("sb_no", sa.BigInteger()),
        sa.Column("nb_run", sa.BigInteger()),
        sa.Column("log_level", sa.BigInteger()),
        sa.Column("sess_beg", sa.DateTime()),
        sa.Column("sess_end", sa.DateTime()),
        sa.Column("first_date", sa.DateTime()),
        sa.Column("last_date", sa.DateTime()),
        sa.Column("sess_dur", sa.Double()),
        sa.Column("nb_row", sa.BigInteger()),
        sa.Column("nb_ins", sa.BigInteger()),
        sa.Column("nb_upd", sa.BigInteger()),
        sa.Column("nb_del", sa.BigInteger()),
        sa.Column("nb_err", sa.BigInteger()),
        sa.Column("lw_worker", sa.Text()),
        sa.Column("lw_process", sa.Text()),
        sa.Column("lw_entity", sa.Text()),
        sa.Column("lw_folder", sa.Text()),
        sa.Column("lw_root", sa.BigInteger()),
        sa.Column("lw_ticket", sa.BigInteger()),
        sa.Column("lw_order", sa.Text()),
        sa.Column("lw_progress", sa.Text()),
        sa.Column("lw_in_doubt", sa.Boolean()),
        sa.PrimaryKeyConstraint("sess_no"),
    )
    op.create_index("idx_ses_f_date", "snp_session", ["first_date"])
    op.create_index("idx_session_date", "snp_session", ["last_date"])
    op.create_index("lw_session_root", "snp_session", ["lw_root"])
    op.create_index(
        "lw_session_unfinished",
        "snp_session",
        ["scen_name"],
        sqlite_where=sa.text("sess_status in ('W', 'Q', 'R')"),
        postgresql_where=sa.text("sess_status in ('W', 'Q', 'R')"),
    )
    op.create_table(
        "snp_step_log",
        sa.Column("sess_no", ID, autoincrement=False),
        sa.Column("nno", ID, autoincrement=False),
        sa.Column("nb_run", ID, autoincrement=False),
        sa.Column("sb_no", sa.BigInteger()),
        sa.Column("execution_order", sa.BigInteger()),
        sa.Column("step_beg", sa.DateTime()),
        sa.Column("step_end", sa.DateTime()),
        sa.Column("step_dur", sa.Double()),
        sa.Column("step_status", sa.Text()),
        sa.Column("step_rc", sa.Text()),
        sa.Column("error_message", sa.Text()),
        sa.Column("nb_row", sa.BigInteger()),
        sa.Column("nb_ins", sa.BigInteger()),
        sa.Column("nb_upd", sa.BigInteger()),
        sa.Column("nb_del", sa.BigInteger()),
        sa.Column("nb_err", sa.BigInteger()),
        sa.PrimaryKeyConstraint("sess_no", "nno", "nb_run"),
        sqlite_with_rowid=False,
    )
    op.execute("insert into snp_id (id_tbl, id_next) values ('SNP_SESSION', 0)")
