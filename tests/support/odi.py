"""A repository shaped like ODI's, written the way its agents write it."""

import uuid
from datetime import datetime
from zoneinfo import ZoneInfo

import sqlalchemy as sa

COUNTS = "NB_ROW N, NB_INS N, NB_UPD N, NB_DEL N, NB_ERR N"
PLAN_LOG = f"""I_LP_INST N, I_LP_STEP N, NB_RUN N, START_DATE D, END_DATE D, DURATION N, STATUS V,
    I_TXT_MESS N, SESS_NO N, {COUNTS}, ERROR_MESSAGE T, SESS_KEYWORDS V"""
TASK_NAMES = "NNO N, SCEN_TASK_NO N, TASK_NAME1 V, TASK_NAME2 V, TASK_NAME3 V, DEF_TXT T, COL_TXT T"
MINIMUM = """SESS_NO N, SESS_NAME V, SESS_STATUS V, SESS_BEG D, SESS_END D, NB_INS N, NB_UPD N,
    ERROR_MESSAGE T"""

# Table: its primary key, its columns in 11g, and those that 12c adds.
TABLES = {
    "SNP_SESSION": (
        "SESS_NO",
        f"""{MINIMUM}, SCEN_NAME V, SCEN_VERSION V, CONTEXT_CODE V, AGENT_NAME V, SESS_DUR N,
        SESS_RC V, SESS_MESS V, SESS_KEYWORDS V, PARENT_SESS_NO N, I_TXT_SESS_MESS N, FIRST_DATE D,
        LAST_DATE D, NB_ROW N, NB_DEL N, NB_ERR N, STARTUP_VARIABLES T""",
        "GLOBAL_ID V, SB_NO N, NB_RUN N",
    ),
    "SNP_STEP_LOG": (
        "SESS_NO, NNO, NB_RUN",
        f"""SESS_NO N, NNO N, NB_RUN N, STEP_BEG D, STEP_END D, STEP_DUR N, STEP_STATUS V,
        STEP_MESS V, {COUNTS}, I_TXT_STEP_MESS N, ERROR_MESSAGE T, EXECUTION_ORDER N""",
        "SB_NO N",
    ),
    "SNP_SESS_TASK_LOG": (
        "SESS_NO, NNO, NB_RUN, SCEN_TASK_NO",
        """SESS_NO N, NNO N, NB_RUN N, SCEN_TASK_NO N, TASK_STATUS V, TASK_MESS V,
        I_TXT_TASK_MESS N, ERROR_MESSAGE T, DEF_TXT T, COL_TXT T""",
        "SB_NO N",
    ),
    "SNP_SESS_STEP": ("SESS_NO, NNO", "SESS_NO N, NNO N, STEP_NAME V", ""),
    "SNP_SESS_TASK": ("SESS_NO, NNO, SCEN_TASK_NO", f"SESS_NO N, {TASK_NAMES}", ""),
    "SNP_SB_STEP": ("SB_NO, NNO", "", "SB_NO N, NNO N, STEP_NAME V"),
    "SNP_SB_TASK": ("SB_NO, NNO, SCEN_TASK_NO", "", f"SB_NO N, {TASK_NAMES}"),
    "SNP_LP_INST": ("I_LP_INST", "I_LP_INST N, LOAD_PLAN_NAME V, SESS_KEYWORDS V", ""),
    "SNP_LPI_RUN": (
        "I_LP_INST, NB_RUN",
        """I_LP_INST N, NB_RUN N, START_DATE D, END_DATE D, DURATION N, STATUS V, I_TXT_MESS N,
        CONTEXT_CODE V, ERROR_MESSAGE T, PAGENT_NAME V""",
        "GLOBAL_ID V, LOAD_PLAN_NAME V, LAST_DATE D",
    ),
    "SNP_LPI_STEP": (
        "I_LP_INST, I_LP_STEP",
        """I_LP_INST N, I_LP_STEP N, LP_STEP_NAME V, LP_STEP_TYPE V, PAR_I_LP_STEP N, SCEN_NAME V,
        CONTEXT_CODE V, STEP_ORDER N, IND_ENABLED V, EXCEPT_BEHAVIOR V, MAX_PAR_ERROR N,
        RESTART_TYPE V""",
        "",
    ),
    "SNP_LPI_STEP_LOG": ("I_LP_INST, I_LP_STEP, NB_RUN", PLAN_LOG, ""),
    "SNP_LPI_EXC_LOG": (
        "I_LP_INST, I_LP_STEP, NB_RUN, I_LP_STEP_EXCEPT",
        f"{PLAN_LOG}, I_LP_STEP_EXCEPT N",
        "",
    ),
    "SNP_LPI_VAR_LOG": (
        "I_LP_INST, I_LP_STEP, NB_RUN, VAR_NAME",
        "I_LP_INST N, I_LP_STEP N, NB_RUN N, VAR_NAME V, VAR_VALUE V",
        "",
    ),
    "SNP_EXP_TXT": ("I_TXT, TXT_ORD", "I_TXT N, TXT_ORD N, TXT V", ""),
    "SNP_EXP_TXT_HEADER": ("I_TXT", "I_TXT N, FULL_TXT T", ""),
}
INDEXES_12C = [
    ("SNP_SESSION", "LAST_DATE"),
    ("SNP_LPI_RUN", "LAST_DATE"),
    ("SNP_LPI_STEP_LOG", "SESS_NO"),
    ("SNP_LPI_EXC_LOG", "SESS_NO"),
]
TYPES = {
    "N": sa.Numeric(19, 0, asdecimal=False),
    "V": sa.String(436),
    "D": sa.DateTime,
    "T": sa.Text,
}


def chain(name, number, cause="ORA-00942: table or view does not exist"):
    return (
        f"ODI-1217: Session {name} ({number}) fails with return code 942.\n"
        f"ODI-1226: Step MAP_{name} fails after 1 attempt(s).\n"
        "ODI-1228: Task Insert new rows fails on the target connection DWH.\n"
        f"Caused By: java.sql.SQLException: {cause}\n\n"
        + "\tat oracle.jdbc.driver.T4CTTIoer11.processError(T4CTTIoer11.java:495)\n"
        * 60
    )


class Odi:
    """`layout` is "12c", "11g" or "minimum". Values for columns that it lacks are dropped."""

    def __init__(self, url, clock, layout="12c", schema=None, zone="Europe/Berlin"):
        self.url, self.clock, self.schema, self.zone = url, clock, schema, ZoneInfo(zone)
        self.engine = sa.create_engine(url, pool_pre_ping=True)
        self.last_number = 100
        self.metadata = sa.MetaData(schema=schema)
        self.tables = {}
        for name, (key, older, newer) in TABLES.items():
            columns = {"12c": f"{older}, {newer}", "11g": older}.get(layout, "")
            columns = MINIMUM if (layout, name) == ("minimum", "SNP_SESSION") else columns
            if pairs := [entry.split() for entry in columns.split(",") if entry.strip()]:
                self.tables[name] = sa.Table(
                    sa.quoted_name(name, quote=False),
                    self.metadata,
                    *(sa.Column(column.lower(), self._type(kind)) for column, kind in pairs),
                    sa.PrimaryKeyConstraint(*key.lower().split(", ")),
                )
        for table, column in INDEXES_12C if layout == "12c" else ():
            sa.Index(f"ix_{table}_{column}".lower()[:30], self.tables[table].c[column.lower()])
        self.metadata.create_all(self.engine, checkfirst=False)

    def _type(self, kind):
        return sa.Integer if (kind, self.engine.name) == ("N", "sqlite") else TYPES[kind]

    def date(self, ago=0):
        at = datetime.fromtimestamp(self.clock() - ago, self.zone)
        return at.replace(tzinfo=None, microsecond=0)

    def insert(self, table, *rows):
        if (found := self.tables.get(table)) is not None:
            with self.engine.begin() as connection:
                connection.execute(found.insert(), [self._known(found, row) for row in rows])

    def update(self, table, where, **values):
        found = self.tables[table]
        with self.engine.begin() as connection:
            connection.execute(found.update().filter_by(**where).values(self._known(found, values)))

    def delete(self, table="SNP_SESSION", **where):
        with self.engine.begin() as connection:
            connection.execute(self.tables[table].delete().filter_by(**where))

    def backup(self):
        with self.engine.connect() as connection:
            return {
                name: [row._asdict() for row in connection.execute(table.select())]
                for name, table in self.tables.items()
            }

    def restore(self, backup):
        """Every table is emptied, and gets its rows of the backup, in one transaction."""
        with self.engine.begin() as connection:
            for name, table in self.tables.items():
                connection.execute(table.delete())
                if backup.get(name):
                    connection.execute(table.insert(), backup[name])

    def row(self, name, status, *, number=None, ago=0, took=0, rows=10, cause=None, **columns):
        """A session that ended, or if unfinished began, `ago` seconds ago."""
        if number is None:
            number = self.last_number = self.last_number + 1
        finished = status in "DME"
        message = chain(name, number, *filter(None, [cause])) if status == "E" else None
        return {
            "sess_no": number,
            "sess_name": name,
            "scen_name": name,
            "sess_status": status,
            "context_code": "PROD",
            "agent_name": "AGENT",
            "global_id": str(uuid.uuid4()),
            "sess_beg": self.date(ago + took),
            "first_date": self.date(ago + took),
            "sess_end": self.date(ago) if finished else None,
            "last_date": self.date(ago),
            "nb_ins": rows if status in "DM" else None,
            "error_message": message,
            "sb_no": number,
            "nb_run": 1,
            **columns,
        }

    def session(self, name, status, **options):
        row = self.row(name, status, **options)
        self.insert("SNP_SESSION", row)
        return row["sess_no"]

    def sessions(self, names, status, **options):
        rows = [self.row(name, status, **options) for name in names]
        self.insert("SNP_SESSION", *rows)
        return [row["sess_no"] for row in rows]

    def change(self, number, status, *, rows=10, cause=None, **columns):
        """End or restart a session. LAST_DATE is left alone, as ODI may leave it."""
        values = {
            "sess_status": status,
            "sess_end": self.date() if status in "DME" else None,
            "nb_ins": rows if status in "DM" else None,
            "error_message": chain("IT", number, *filter(None, [cause])) if status == "E" else None,
        }
        self.update("SNP_SESSION", {"sess_no": number}, **values | columns)

    def step(self, number, position, name, status, *, task=None, run=1, **columns):
        key = {"sess_no": number, "sb_no": number, "nno": position, "nb_run": run}
        self.insert("SNP_STEP_LOG", key | {"step_status": status, **columns})
        is_12c = "SNP_SB_STEP" in self.tables
        if run == 1:
            self.insert("SNP_SB_STEP" if is_12c else "SNP_SESS_STEP", key | {"step_name": name})
        if task:
            key["scen_task_no"] = 1
            self.insert("SNP_SESS_TASK_LOG", key | {"task_status": status})
            self.insert("SNP_SB_TASK" if is_12c else "SNP_SESS_TASK", key | {"task_name1": task})

    def plan(self, name, status="R", *, instance=None, run=1, ago=0, **columns):
        if instance is None:
            instance = self.last_number = self.last_number + 1
        key = {"i_lp_inst": instance, "nb_run": run, "load_plan_name": name}
        if run == 1:
            self.insert("SNP_LP_INST", key)
        dates = {
            "start_date": self.date(ago),
            "end_date": self.date(ago) if status in "DE" else None,
        }
        identity = {"global_id": str(uuid.uuid4()), "context_code": "PROD"}
        self.insert("SNP_LPI_RUN", key | dates | identity | {"status": status, **columns})
        return instance

    def plan_step(self, instance, step, name, status, session=None, *, run=1, **columns):
        key = {"i_lp_inst": instance, "i_lp_step": step, "nb_run": run}
        if run == 1:
            design = {"lp_step_name": name, "scen_name": name, "lp_step_type": "RS"}
            self.insert("SNP_LPI_STEP", key | design)
        dates = {"start_date": self.date(), "end_date": None if status == "R" else self.date()}
        self.insert(
            "SNP_LPI_STEP_LOG", key | dates | {"status": status, "sess_no": session} | columns
        )

    def end_plan(self, instance, status, run=1):
        message = 'ODI-1519: Serial step "root_step" failed because a child step is in error.'
        values = {"status": status, "end_date": self.date()}
        values["error_message"] = message if status == "E" else None
        self.update("SNP_LPI_RUN", {"i_lp_inst": instance, "nb_run": run}, **values)

    @staticmethod
    def _known(table, row):
        return {name: value for name, value in row.items() if name in table.c}
