from monitor.common.clock import DAY, HOUR
from tests.support.site import FAILURES


def test_it_shows_the_very_mail_that_the_watcher_sends(site, cli):
    site.odi.session("LOAD", "D", ago=DAY)
    site.once()
    number = site.odi.session("LOAD", "E")
    site.odi.step(number, 1, "MAP_SALES", "E", task="Insert")
    [sent] = site.once()

    [shown] = cli("preview", number, "--json").json["mails"]

    assert (shown["subject"], shown["text"]) == (sent.subject, sent.text)
    assert shown["attachments"] == list(sent.attachments)


def test_it_writes_the_html_and_neither_sends_nor_stores(site, cli):
    number = site.odi.session("LOAD", "E", ago=200 * DAY)
    result = cli("preview", number, "--html", "mail.html")
    assert result.out.startswith("To: admins\nSubject: [prod] Error occurred on session : LOAD(")
    assert "ORA-00942" in (site.folder / "mail.html").read_text()
    assert {path.name for path in site.folder.iterdir()} == {
        "loadwatch.yaml",
        "odi.db",
        "mail.html",
    }
    assert not site.smtp.offered


def test_each_receiver_sees_only_what_it_may(site, cli):
    site.configure(
        receivers={"admins": {"to": "a@x.org"}, "shop": {"to": "b@x.org", "error_text": "none"}},
        rules=[FAILURES | {"notify": ["admins", "shop"]}],
    )
    number = site.odi.session("LOAD", "E")
    assert cli("preview", number).out.count("Subject:") == 2
    theirs = cli("preview", number, "--receiver", "shop").out
    assert "To: shop" in theirs
    assert "ORA-" not in theirs
    assert "Did you mean 'shop'?" in cli("preview", number, "--receiver", "shp").err


def test_nothing_holds_the_mail_back_and_no_deadline_joins_it(site, cli):
    site.rules({"kind": "error", "after": 3}, {"kind": "deadline", "within": "1m"})
    site.configure(maintenance=[{"name": "always", "starts": "0 * * * *", "lasts": "2h"}])
    site.odi.session("LOAD", "D", ago=DAY)
    [mail] = cli("preview", site.odi.session("LOAD", "E"), "--json").json["mails"]
    assert "Error occurred" in mail["subject"]


def test_a_running_session_and_a_plan_run_can_be_previewed(site, cli):
    site.rules({"kind": "error"}, {"kind": "duration", "longer_than": "2h"})
    assert "Still running: SLOW" in cli("preview", site.odi.session("SLOW", "R", ago=3 * HOUR)).out
    assert "load plan : NIGHTLY" in cli("preview", "--plan", site.odi.plan("NIGHTLY", "E")).out


def test_a_session_that_passes_every_rule_has_no_mail(site, cli):
    result = cli("preview", site.odi.session("LOAD", "D"))
    assert result.status == 0
    assert result.out == "No rule would send a mail for LOAD(101) in prod, status done.\n"


def test_an_unknown_or_ambiguous_number_is_explained(site, cli):
    assert cli("preview", 5).err == "There is no session 5 in prod.\n"
    number = site.odi.session("LOAD", "E")
    site.configure(repositories=site.settings["repositories"] | {"test": site.odi.url})
    assert "Add --repository" in cli("preview", number).err
    assert "[test]" in cli("preview", number, "--repository", "test").out
