"""`check --connect` and `replay` name the rules that would never fire."""

import pytest

from monitor.common.clock import DAY


@pytest.fixture
def site(site):
    odi = site.odi
    odi.sessions(["SIL_FIN_LEDGER_BALANCES", "SIL_HR_PAY", "SDE_FIN_GL"], "D", ago=20 * DAY)
    odi.session("TRIAL", "E", context_code="DEV", agent_name="LAPTOP")
    odi.session("RENAMED_LONG_AGO", "D", ago=200 * DAY)
    plan = odi.plan("NIGHTLY", "D")
    odi.plan_step(plan, 1, "KEEPS_NO_LOG", "D", 9000)
    return site


def warnings(site, cli, *rules):
    site.rules(*({"name": f"r{n}", "kind": "error", **rule} for n, rule in enumerate(rules)))
    result = cli("check", "--connect", "--json")
    assert result.status == 0
    return {t["subject"]: t["text"] for t in result.json["tried"] if t["level"] == "warning"}


def test_each_is_named_with_the_nearest_value(site, cli):
    found = warnings(
        site,
        cli,
        {"match": {"name": "SIL_FNI_*"}},
        {"match": {"name": "SIL_*", "context": "PRD"}},
        {"match": {"plan": "NIGHTY"}},
        {"match": {"name": ["SIL_HR_PAY", "*_FIN_LG"]}},
        {"match": {"name": "TRIAL", "context": "PROD"}},
        {"match": {"name": "SIL_*"}, "exclude": {"context": "PROD"}},
        {"match": {"name": "NIGHTLY"}, "kind": "no_rows"},
        {"match": {"name": "RENAMED_LONG_AGO"}},
    )
    assert found.pop("rules.r0") == (
        "It matches no job: no name fits 'SIL_FNI_*'. The nearest is 'SIL_FIN_LEDGER_BALANCES'."
    )
    assert "no context fits 'PRD'. The nearest is 'PROD'." in found.pop("rules.r1")
    assert "The nearest is 'NIGHTLY'." in found.pop("rules.r2")
    assert "a part that matches no job: no name fits '*_FIN_LG'" in found.pop("rules.r3")
    assert [text.startswith("It matches no job") for text in found.values()] == [True] * 4


def test_rules_that_match_are_left_alone(site, cli):
    matching = [
        {"name": "sil_*", "context": "prod"},
        {"plan": "NIGHTLY"},
        {"plan": "NIGHTLY", "name": "KEEPS_NO_LOG"},
        {"agent": "LAPTOP", "repository": "prod"},
    ]
    assert warnings(site, cli, *({"match": match} for match in matching)) == {}


def test_replay_says_the_same_however_short_its_period(site, cli):
    said = warnings(site, cli, {"match": {"name": "SIL_FNI_*"}}, {"match": {"name": "SDE_*"}})
    result = cli("replay", "--since", "1d")
    assert (result.status, result.out.count("no job")) == (0, 1)
    assert f"Rule r0: {said['rules.r0']}" in result.out
    assert cli("replay", "--json").json["unmatched"] == [{"rule": "r0", "text": said["rules.r0"]}]
