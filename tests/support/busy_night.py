"""Eight in the morning at a site of 2,000 jobs, after a night of over 20,000 sessions."""

from datetime import datetime

from tests.support.plans import OdiPlan, parallel, step_rows, tree_of

MINUTE, HOUR, DAY = 60, 3600, 86400
NOW = datetime.fromisoformat("2027-01-12T08:00+01:00").timestamp()
NIGHT = "2027-01-11"

RULES = [
    {"name": "core", "kind": "error", "match": {"name": "CORE_*"}},
    {"name": "feeds", "kind": "error", "match": {"name": "FEED_*"}, "severity": "warning"},
    {"name": "Warehouse", "kind": "deadline", "match": {"name": "LP_DWH"}, "by": "0 9 * * *"},
    {"name": "Payroll", "kind": "deadline", "match": {"name": "LP_HR"}, "by": "30 8 * * *"},
    {"name": "Customers", "kind": "deadline", "match": {"name": "LP_CRM"}, "by": "0 11 * * *"},
]
DWH = tree_of("STAGE", parallel("Facts", "LOAD_SALES", "LOAD_ORDERS"), "BUILD_MARTS")


def write_history(site):
    """Twelve usual nights of three plans, and the last night up to eight o'clock."""
    for days_ago in range(12, -1, -1):
        midnight = NOW - 8 * HOUR - days_ago * DAY
        sales = 60 + days_ago % 3 if days_ago else 230
        dwh = [("STAGE", 0, 20), ("Facts / LOAD_SALES", 20, sales), ("Facts / LOAD_ORDERS", 20, 40)]
        dwh += [("Facts", None, 20 + sales), ("BUILD_MARTS", 20 + sales, 130)]
        run_plan(site, "LP_HR", tree_of("PAYROLL"), midnight + HOUR, [("PAYROLL", 0, 55)])
        run_plan(site, "LP_DWH", DWH, midnight + 190 * MINUTE, dwh)
        crm = [("ACCOUNTS", 0, 20), ("CONTACTS", 20, 40)]
        run_plan(site, "LP_CRM", tree_of("ACCOUNTS", "CONTACTS"), midnight + 450 * MINUTE, crm)
    site.clock.now = NOW
    odi, night = site.odi, 14 * HOUR - 1
    ordinary = [
        odi.row(f"JOB_{n % 2000:04}", "D", ago=night * (1 - n / 20_000), took=5 + n % 200, rows=n)
        for n in range(20_000)
    ]
    ordinary[3] = odi.row("EARLY_BIRD", "E", number=ordinary[3]["sess_no"], ago=night - 8, took=2)
    odi.insert("SNP_SESSION", *ordinary)
    odi.session("LONG_HAUL", "D", ago=170 * MINUTE, took=330 * MINUTE)
    odi.session("HUNG", "R", ago=5 * HOUR)
    odi.sessions([f"QUEUED_{n}" for n in range(35)], "Q", ago=60)
    polls = (odi.row("POLL", "E" if n == 84 else "D", ago=n * 300, took=9) for n in range(160))
    odi.insert("SNP_SESSION", *polls)
    parent = odi.session("FAN_OUT", "M", ago=2 * HOUR, took=HOUR)
    children = (
        odi.row(f"PART_{n}", "E" if n == 691 else "D", ago=3 * HOUR - 4 * n, parent_sess_no=parent)
        for n in range(1, 801)
    )
    odi.insert("SNP_SESSION", *children)
    write_wide_plan(odi)


def write_failures(site):
    """Three critical alerts, and then 105 warnings."""
    for name in ("CORE_LEDGER", "CORE_BILLING", "CORE_STOCK"):
        number = site.odi.session(name, "E", took=300)
        site.odi.step(number, 1, "Merge", "E", task="Insert new rows")
        site.odi.update("SNP_SESS_TASK_LOG", {"sess_no": number}, def_txt=f"insert into {name} ...")
    site.run(1)
    feeds = (site.odi.row(f"FEED_{n}", "E", cause="ORA-29913: no such file") for n in range(105))
    site.odi.insert("SNP_SESSION", *feeds)
    site.run(20, step=10)


def run_plan(site, name, tree, start, steps):
    """`steps` are places with their start and length in minutes. What is after NOW is left out."""
    site.clock.now = start
    plan = OdiPlan(site.odi, name, tree)
    events = [(at, 1, plan.start, place) for place, at, _ in steps if at is not None]
    events += [((at or 0) + length, 0, plan.end, place) for place, at, length in steps]
    for minute, _, act, place in sorted(events, key=lambda event: event[:2]):
        site.clock.now = start + minute * MINUTE
        if site.clock.now > NOW:
            return
        act(place)
    plan.finish()


def write_wide_plan(odi):
    """Its 900th step of 1,000 took four hours."""
    tree = tree_of(parallel("Tables", *(f"COPY_{n}" for n in range(1, 1001))))
    instance = odi.plan("LP_WIDE", "D", ago=7 * HOUR, start_date=odi.date(11 * HOUR))
    odi.insert("SNP_LPI_STEP", *step_rows(instance, tree))
    logs = [
        {
            "i_lp_inst": instance,
            "i_lp_step": step.number,
            "nb_run": 1,
            "status": "D",
            "start_date": odi.date(11 * HOUR),
            "end_date": odi.date(7 * HOUR if is_slow else 11 * HOUR - 60 - step.number % 90),
            "nb_ins": 100,
        }
        for step in tree.main
        for is_slow in [step.name in ("root_step", "Tables", "COPY_900")]
    ]
    odi.insert("SNP_LPI_STEP_LOG", *logs)
