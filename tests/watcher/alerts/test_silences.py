from monitor.common.clock import HOUR, MINUTE
from tests.support.site import named_numbers


def test_an_alert_that_outlasts_its_silence_is_mailed(site, cli):
    site.start()
    assert cli("silence", "load*", "--for", "1h").status == 0
    site.run(MINUTE)
    silenced, other = site.odi.session("LOAD", "E"), site.odi.session("OTHER", "E")
    assert [named_numbers(mail) for mail in site.run()] == [{other}]
    assert "by silence 1" in cli("why", silenced).out
    assert [named_numbers(mail) for mail in site.run(HOUR)] == [{silenced}]


def test_a_failure_that_recovers_within_its_silence_is_never_mailed(site, cli):
    site.start()
    cli("silence", "--context", "prod", "--for", "1h")
    site.run(MINUTE)
    number = site.odi.session("LOAD", "E")
    site.run()
    site.odi.session("LOAD", "D")
    assert site.run() == site.run(2 * HOUR) == []
    assert "recovered during silence 1" in cli("why", number).out


def test_a_mailed_alert_tells_of_its_recovery_despite_a_silence(site, cli):
    site.start()
    site.odi.session("LOAD", "E")
    site.run()
    cli("silence", "--alert", 1)
    site.run(MINUTE)
    site.odi.session("LOAD", "D")
    assert "Recovered" in site.run()[0].subject


def test_ending_a_silence_lets_its_mail_go(site, cli):
    site.start()
    assert cli("silence", "*", "--comment", "upgrade", "--json").json[0]["mutes"] == "name *"
    site.run(MINUTE)
    site.odi.session("LOAD", "E")
    assert site.run() == []
    assert cli("silence", "--end", 1, "--json").json == []
    assert len(site.run()) == 1


def test_a_silence_for_an_unknown_rule_is_refused(site, cli):
    outcome = cli("silence", "--rule", "failure")
    assert (outcome.status, "Did you mean 'failures'?" in outcome.err) == (2, True)


def test_a_maintenance_window_recurs_in_the_repositorys_zone(site):
    site.clock.set("2027-03-07 01:30:00+01:00")
    site.configure(maintenance=[{"name": "backup", "starts": "0 1 * * sun", "lasts": "2h"}])
    site.start()
    site.odi.session("LOAD", "E")
    assert site.run(89 * MINUTE, step=30 * MINUTE) == []
    assert len(site.run(MINUTE)) == 1
    site.clock.set("2027-03-08 01:30:00+01:00")
    site.odi.session("OTHER", "E")
    assert len(site.run()) == 1


def test_silencing_everything_leaves_the_watchers_own_trouble_on(site, cli):
    site.start()
    cli("silence", "*")
    site.odi.metadata.drop_all(site.odi.engine)
    assert "Cannot read repository" in site.run(2 * MINUTE, step=30)[0].subject


def test_a_window_waives_nothing_that_happened_before_it(site):
    site.clock.set("2027-03-02 00:30:00+01:00")
    site.configure(maintenance=[{"name": "backup", "starts": "0 2 * * *", "lasts": "1h"}])
    site.once()
    site.clock.now += 2 * HOUR
    number = site.odi.session("LOAD", "E", ago=100 * MINUTE)
    site.odi.session("LOAD", "D", ago=10 * MINUTE)
    site.start()
    site.run(HOUR)
    assert number in named_numbers(site.smtp.mails[0])
