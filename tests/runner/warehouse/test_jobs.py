import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.warehouse import Site, documented, follow_example


def loaded(name, **keys):
    source = {"connection": "dw", "query": f"select id, v from src_{name}"}
    target = {"connection": "dw", "table": name}
    return {"name": name, "source": source, "target": target, "key": "id", **keys}


@pytest.fixture
def site(cli):
    site = Site(cli, dw="sqlite:///dw.db")
    for name in ("SHOP", "ITEM", "SALE"):
        site.sql(
            "dw",
            f"create table {name} (id integer primary key, v text)",
            f"create table src_{name} as select 1 as id, 'a' as v",
        )
    site.define_model([loaded("SHOP"), loaded("ITEM", on_failure="continue")], [loaded("SALE")])
    return site


def create(site, *options):
    outcome = site.cli("create-job", "RETAIL", "--name", "JOB", "--yes", "--json", *options)
    assert outcome.status == 0, outcome.err
    return stages(outcome.json["file"])


def definition_files():
    return sorted(path.name for path in Path("plans").iterdir())


def stages(file):
    [plan] = yaml.safe_load(Path(file).read_text())["plans"]
    return {stage["name"]: stage["parallel"] for stage in plan["root"]["serial"]}


def test_each_object_is_one_session_and_facts_come_last(site):
    create(site)
    assert site.cli("run", "JOB").status == 0
    *dimensions, fact = site.sessions("sess_name, sess_status, nb_ins")
    assert sorted(dimensions) == [("ITEM", "D", 1), ("SHOP", "D", 1)]
    assert fact == ("SALE", "D", 1)


def test_a_failed_dimension_stops_the_facts_and_a_restart_repeats_only_that(site):
    create(site)
    site.sql("dw", "insert into src_shop values (1, 'again')")
    run = site.cli("run", "JOB", "--json").json
    assert run["status"] == "E"
    assert sorted(site.sessions()) == [("ITEM", "D"), ("SHOP", "E")]
    site.sql("dw", "delete from src_shop where v = 'again'")
    assert site.cli("restart", run["id"]).status == 0
    assert site.sessions()[2:] == [("SHOP", "D"), ("SALE", "D")]


def test_a_failed_dimension_that_continues_lets_the_facts_load(site):
    create(site)
    site.sql("dw", "drop table src_item")
    assert site.cli("run", "JOB").status == 0
    assert sorted(site.sessions()) == [("ITEM", "E"), ("SALE", "D"), ("SHOP", "D")]


@pytest.mark.parametrize("action", ["continue", "discontinue"])
def test_a_failed_dimension_is_mailed_once_whatever_its_action(site, smtp, action):
    create(site, "--on-failure", action)
    new_mails = site.watch(smtp)
    site.sql("dw", "insert into src_item values (1, 'again')")
    site.cli("run", "JOB")
    [mail] = new_mails()
    assert "Error occurred on session : ITEM(" in mail.subject and "duplicate key" in mail.text


def test_flags_choose_objects_process_types_and_actions(site):
    options = "--only SALE --only SHOP --process-type SALE=incremental --process-type full"
    assert create(site, *options.split(), "--on-failure", "SHOP=continue") == {
        "Dimensions": [
            {
                "run": "SHOP",
                "variables": {"JOB_PROCESS_TYPE": "full"},
                "exception_behavior": "ignore",
            }
        ],
        "Facts": [{"run": "SALE"}],
    }


def test_the_job_overrides_the_objects_process_type_and_the_run_overrides_both(site):
    create(site, "--only", "SHOP", "--process-type", "full")
    for options in [(), (), ("--var", "PROCESS_TYPE=incremental")]:
        assert site.cli("run", "JOB", *options).status == 0
    assert [updates or 0 for (updates,) in site.sessions("nb_upd")] == [0, 1, 0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("RETAL --yes", "Did you mean 'RETAIL'?"),
        ("RETAIL", "add --yes"),
        ("RETAIL --yes --only SHOPS", "Did you mean 'SHOP'?"),
        ("RETAIL --yes --process-type SHOP=ful", "Did you mean 'full'?"),
        ("RETAIL --yes --on-failure SALE=continue", "SALE is a fact"),
        ("RETAIL --yes --name SHOP", "'SHOP' is already defined"),
        ("RETAIL --yes --name main", "main.yaml exists"),
    ],
)
def test_a_wrong_request_writes_nothing(site, arguments, message):
    outcome = site.cli("create-job", *arguments.split())
    assert outcome.status == 2 and message in outcome.err
    assert definition_files() == ["main.yaml"]


def test_a_name_stays_text_and_its_file_stays_among_the_definitions(site):
    name = "../null: [x] #1"
    assert site.cli("create-job", "ORDERS", "--name", name, "--yes").status == 0
    assert len(definition_files()) == 2
    assert site.cli("run", name).status == 0


def test_a_name_that_two_models_share_needs_its_path(site):
    groups = [
        {"name": group, "models": [{"name": "MAIN", "dimensions": [loaded(name)]}]}
        for group, name in [("A", "SHOP"), ("B", "ITEM")]
    ]
    site.define({"warehouse": [{"mart": "M", "groups": groups}]})
    assert "Write M/A/MAIN or M/B/MAIN" in site.cli("create-job", "MAIN", "--yes").err
    assert site.cli("create-job", "M/B/MAIN", "--yes").status == 0
    assert stages("plans/MAIN_LOAD.yaml") == {"Dimensions": [{"run": "ITEM"}]}


@pytest.mark.parametrize(
    ("keys", "line_with", "message"),
    [
        ({"key": []}, "name: SALE", "'key' is missing"),
        ({"source": {"connection": "wd", "query": "select 1"}}, "wd", "unknown connection 'wd'"),
        ({"source": {"connection": "dw", "query": "select :X"}}, ":X", "unknown variable 'X'"),
        ({"target": {"connection": "dw", "table": "a; b"}}, "a; b", "not of the form"),
        ({"lookups": [{"dimension": "SHO", "by": "v", "into": "v"}]}, "n: SHO", "mean 'SHOP'?"),
        ({"lookups": [{"dimension": "SHOP", "by": "v", "into": "v"}]}, "n: SHOP", "surrogate_key"),
        ({"procedure": {"connection": "dw", "name": "p"}}, "name: SALE", "its own loading"),
    ],
)
def test_a_mistake_in_an_object_is_reported_with_its_line(site, keys, line_with, message):
    site.define_model([loaded("SHOP")], [loaded("SALE", **keys)])
    lines = Path("plans/main.yaml").read_text().splitlines()
    line = next(number for number, text in enumerate(lines, 1) if line_with in text)
    outcome = site.cli("create-job", "RETAIL", "--yes")
    assert outcome.status == 2
    assert f"main.yaml:{line}: " in outcome.err and message in outcome.err


def answer_wizard(*answers):
    keyboard, terminal = pytest.importorskip("pty").openpty()
    try:
        os.write(keyboard, "".join(f"{answer}\n" for answer in answers).encode())
        command = [sys.executable, "-m", "monitor", "create-job", "RETAIL"]
        return subprocess.run(command, stdin=terminal, capture_output=True, text=True)
    finally:
        os.close(keyboard)
        os.close(terminal)


def test_the_wizard_asks_again_after_a_wrong_answer_and_writes_what_was_chosen(site):
    done = answer_wizard("1, 9", "1, SALE", "sometimes", "f", "c", "", "SHOP", "NIGHT", "y")
    assert done.returncode == 0, done.stderr
    for complaint in ("no dimension or fact '9'", "Answer incremental or full", "already defined"):
        assert complaint in done.stdout
    assert stages("plans/NIGHT.yaml") == {
        "Dimensions": [
            {
                "run": "SHOP",
                "variables": {"JOB_PROCESS_TYPE": "full"},
                "exception_behavior": "ignore",
            }
        ],
        "Facts": [{"run": "SALE"}],
    }


def test_the_wizard_writes_nothing_unless_confirmed(site):
    assert answer_wizard("3", "", "", "n").returncode == 1
    assert definition_files() == ["main.yaml"]


def test_the_retail_example_loads_every_sale_against_its_customer(cli):
    follow_example(cli, "retail-mart")
    rows = Site(cli, dw="sqlite:///dw.db").sql(
        "dw",
        """select s.customer_key, c.city, p.sku from fact_sale s
           join dim_product p using (product_key)
           left join dim_customer c using (customer_key) order by s.id""",
    )
    assert rows == [
        (1, "Genoa", "TEA"),
        (2, "Malmö", "MUG"),
        (-1, None, "TEA"),
        (3, "Ghent", "MUG"),
    ]


def test_the_manuals_definitions_run_on_the_retail_example(cli):
    follow_example(cli, "retail-mart")
    site = Site(cli, dw="sqlite:///dw.db", shop="sqlite:///shop.db")
    Path("plans/RETAIL_LOAD.yaml").unlink()
    warehouse, copy = documented("warehouse.md", "yaml")
    site.define(warehouse, "warehouse.yaml")
    site.define(copy)
    site.sql("dw", "create table stage_sale (id, sku, quantity)")
    for command in "".join(documented("warehouse.md", "sh")).splitlines():
        assert cli(*command.split()[1:]).status == 0, command
    assert site.counts("STAGE_SALES") == (3, 0, 0)
