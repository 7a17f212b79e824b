"""A failure's mail says what helps to fix it."""

import re

from monitor.common.clock import DAY, HOUR
from tests.support.plans import OdiPlan, serial, tree_of

NO_SPACE = "ORA-01653: unable to extend table DW.SALES"


def line(mail, heading):
    found = re.search(rf"^{heading}: +(.*)$", mail.text, re.MULTILINE)
    return found and found[1]


def test_it_says_what_differs_from_the_last_success(site):
    site.odi.session("SALES", "D", ago=DAY, scen_version="001", sb_no=7, agent_name="A1")
    site.odi.session("COSTS", "D", ago=DAY, scen_version="001", sb_no=8, agent_name="A1")
    site.start()
    site.odi.session("SALES", "E", scen_version="002", sb_no=9, agent_name="A2")
    [mail] = site.run()
    changed = "scenario version 002, was 001; blueprint 9, was 7; agent A2, was A1"
    assert line(mail, "Changed since last success") == changed
    site.odi.session("COSTS", "E", scen_version="001", sb_no=8, agent_name="A1")
    [mail] = site.run()
    assert line(mail, "Changed since last success") is None
    assert line(mail, "Cause last seen") is None


def test_it_says_how_the_cause_went_last_time(site, cli):
    limited = {"to": "ops@example.com", "error_text": "codes"}
    site.configure(receivers=site.settings["receivers"] | {"ops": limited})
    site.rules({"kind": "error", "notify": ["admins", "ops"]})
    site.start()
    site.odi.session("SALES", "E", cause=NO_SPACE)
    site.run(HOUR)
    assert cli("ack", 1, "--comment", "Added a data file").status == 0
    site.odi.session("SALES", "E", cause=NO_SPACE)
    site.run(HOUR)
    site.odi.session("SALES", "D")
    site.run(1)
    site.run(3 * DAY)

    site.odi.session("SALES", "E", cause=NO_SPACE)
    full, codes_only = (line(mail, "Cause last seen") for mail in site.run())
    assert re.search(r'It took 2 h to recover then\. .* wrote: "Added a data file"$', full)
    assert codes_only.endswith("It took 2 h to recover then.")
    site.odi.session("RETURNS", "E", cause=NO_SPACE)
    assert ", in SALES. It took 2 h" in line(site.run()[0], "Cause last seen")
    site.odi.session("COSTS", "E", cause="ORA-00942: no table")
    assert line(site.run()[0], "Cause last seen") is None


def test_it_gives_the_steps_path_and_the_target_table(site):
    site.start()
    plan = OdiPlan(site.odi, "NIGHTLY", tree_of(serial("Facts", "SALES")))
    flow = "ODI-1240: Flow M fails while performing a Loading operation. This flow loads target"
    plan.end("Facts / SALES", "E", error_message=f"{flow} table F_SALES.\nCaused By: {NO_SPACE}")
    [mail] = site.run()
    assert (line(mail, "Plan step"), line(mail, "Target table")) == ("Facts / SALES", "F_SALES")


def test_variables_are_shown_only_to_a_receiver_that_asks_and_masked(site):
    asking = {"to": "dev@example.com", "show_variables": True}
    site.configure(receivers=site.settings["receivers"] | {"dev": asking})
    site.rules({"kind": "error", "notify": ["admins", "dev"]})
    site.start()
    site.odi.session("SALES", "E", startup_variables="P.DAY=2027-01-01\nP.FTP_PWD=my tiger")
    plain, asked = site.run()
    assert "2027-01-01" not in plain.text.replace(str(line(plain, "Started")), "")
    assert line(asked, "Variables") == "P.DAY=2027-01-01, P.FTP_PWD=***"
