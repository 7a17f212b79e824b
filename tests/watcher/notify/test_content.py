"""What a mail says, and what it must not."""

import csv
import io

import pytest

from monitor.common.clock import DAY, HOUR
from tests.support.site import named_numbers

PRIVATE = "ORA-01722: invalid number for customer Müller, IBAN DE44500105175407324931"
FORMS = ["alert", "digest", "minimal", "broken template", "recovery", "summary"]


def templates(site, **files):
    folder = site.folder / "templates"
    folder.mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / name.replace("_", ".")).write_bytes(text.encode())
    site.configure(templates="templates")


def mails_in(form, site, cause):
    """All that is offered to the server when failures with this cause are told in this form."""
    if form == "broken template":
        templates(site, alert_html="{{ 1 // more }}")
    if form == "summary":
        site.configure(summary={"at": "0 * * * *", "notify": "admins"})
    if form == "minimal":
        site.smtp.body_replies = ["554 5.6.0 Too large"]
    site.start()
    site.odi.sessions([f"L{n}" for n in range(9 if form == "digest" else 1)], "E", cause=cause)
    site.run()
    if form == "recovery":
        for status in "ED":
            site.odi.session("L0", status, cause=cause)
            site.run(5)
    site.run(HOUR)
    assert len(site.smtp.offered) == (1 if form in ("alert", "digest") else 2)
    return "\n".join(mail.everything for mail in site.smtp.offered)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("level", ["full", "codes", "none"])
def test_a_receiver_sees_only_as_much_error_text_as_it_may(site, form, level):
    site.configure(receivers={"admins": {"to": "etl@example.com", "error_text": level}})
    sent = mails_in(form, site, PRIVATE)
    assert "L0(101)" in sent
    assert ("ORA-01722" in sent) == (level != "none")
    assert ("Müller" in sent) == ("invalid number" in sent) == (level == "full")


@pytest.mark.parametrize("form", FORMS)
def test_passwords_and_the_users_patterns_are_masked(site, form):
    site.configure(mask=[r"\bDE\d{20}\b"])
    sent = mails_in(form, site, f"{PRIVATE} at jdbc:oracle:thin:dwh/tiger123@db")
    assert "IBAN *** at jdbc:oracle:thin:dwh/***@db" in sent
    assert "DE445" not in sent
    assert "tiger123" not in sent


@pytest.mark.parametrize("form", ["alert", "digest", "recovery", "summary"])
def test_markup_in_error_text_stays_text(site, form):
    mails_in(form, site, "ORA-20001: <img src=x> & {{ 7 * 7 }}")
    html = "".join(mail.html for mail in site.smtp.mails)
    assert "&lt;img src=x&gt; &amp; {{ 7 * 7 }}" in html
    assert "<img" not in html


def test_markup_in_names_and_notes_stays_text(site):
    site.rules({"kind": "error", "note": "<i>call", "runbook": 'https://wiki/"><i>'})
    site.start()
    site.odi.step(site.odi.session("<i>LOAD", "E", context_code="<i>"), 1, "<i>step", "E")
    [mail] = site.run()
    assert "<i>" not in mail.html
    assert "<i>LOAD(101)" in mail.subject
    assert "<i>step" in mail.text


def test_a_spreadsheet_runs_nothing_from_the_list(site):
    site.start()
    names = ["=1+1", "+A1", "-A1", "@SUM(A1)", 'a,"b"\nc', "Größe"]
    site.odi.sessions(names, "E")
    [mail] = site.run()
    rows = csv.DictReader(io.StringIO(mail.attachments["alerts.csv"].removeprefix("\ufeff")))
    listed = {row["name"].replace("\r", "") for row in rows}
    assert listed == {"'=1+1", "'+A1", "'-A1", "'@SUM(A1)", 'a,"b"\nc', "Größe"}


@pytest.mark.parametrize("gap", ["\n", "\r\n", "\u2028", "=?utf-8?q?=0A?="])
def test_a_line_break_in_a_name_makes_no_header(site, gap):
    site.start()
    site.odi.session(f"LOAD{gap}Bcc: eve@example.com", "E")
    [mail] = site.run()
    assert mail.subject.endswith("Bcc: eve@example.com(101)")
    assert (mail.message["Bcc"], mail.recipients) == (None, ["etl@example.com"])


@pytest.mark.parametrize("letter", ["x", "語"])
def test_2500_characters_without_a_space_arrive_whole(site, letter):
    site.start()
    site.odi.session(letter * 400, "E", cause="ORA-20001: " + letter * 2500)
    [mail] = site.run()
    assert mail.subject == f"[prod] Error occurred on session : {letter * 400}(101)"
    assert letter * 2500 in mail.attachments["session-101.txt"]
    assert max(map(len, mail.raw.splitlines())) <= 998


def test_a_long_message_is_cut_in_the_body_and_whole_in_the_attachment(site):
    site.start()
    message = "ORA-20001: begin\n" + "some more words\n" * 1000 + "the end"
    site.odi.session("LOAD", "E", error_message=message)
    [mail] = site.run()
    assert mail.text.count("some more words") == 186
    assert mail.attachments["session-101.txt"].splitlines() == message.splitlines()


def test_each_template_can_be_replaced_alone(site):
    templates(
        site,
        alert_subject_txt="\ufeffÄrger:\r\n{{ lead.title }}\r\n",
        alert_html='{% extends "_layout.html" %}{% block body %}{{ lead.name }}!{% endblock %}',
    )
    site.start()
    site.odi.session("A&B", "E")
    [mail] = site.run()
    assert mail.subject == "Ärger: A&B(101)"
    assert "A&amp;B!" in mail.html
    assert mail.text.startswith("A&B failed in prod")


@pytest.mark.parametrize("name", ["alert_subject_txt", "alert_txt", "alert_html"])
def test_a_template_that_divides_by_zero_costs_no_alert(site, name):
    templates(site, **{name: "{{ 1 // more }}"})
    site.start()
    site.odi.session("LOAD", "E")
    alert, trouble = site.run()
    assert alert.subject == "[prod] Error occurred on session : LOAD(101)"
    assert "ORA-00942: table or view does not exist" in alert.text
    assert "ZeroDivisionError" in trouble.text
    site.odi.session("OTHER", "E")
    assert [named_numbers(mail) for mail in site.run(HOUR)] == [{102}]


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"alert_txt": "fine\n{{ leed.name }}"}, "alert.txt:2: unknown name 'leed'"),
        ({"alert_txt": "{% if lead %}"}, "alert.txt:1: not a valid template"),
        ({"alert_txt": "{{ lead.name | shout }}"}, "alert.txt:1: not a valid template"),
        ({"alret_txt": "x"}, "Did you mean 'alert.txt'"),
    ],
)
def test_a_mistake_in_a_template_is_named_at_load(site, cli, files, said):
    templates(site, **files)
    outcome = cli("watch", "--once")
    assert outcome.status == 2
    assert said in outcome.err


def test_a_template_cannot_reach_withheld_text(site):
    site.configure(receivers={"admins": {"to": "etl@example.com", "error_text": "none"}})
    templates(site, alert_txt="{{ lead }} {{ items }}", alert_html="{{ lead.message }}")
    site.start()
    site.odi.session("LOAD", "E", cause=PRIVATE)
    [mail] = site.run()
    assert "Müller" not in mail.everything


def summary_site(site):
    site.clock.set("2027-03-01T22:00+01:00")
    site.configure(summary={"at": "30 7 * * *", "notify": "admins"})
    site.start()


def test_the_morning_summary_says_what_ran_and_what_is_open(site):
    summary_site(site)
    site.odi.sessions(["MENDED", "BROKEN"], "E")
    site.run(HOUR)
    site.odi.sessions(["MENDED", "FINE"], "D", rows=1000)
    site.odi.session("SLOW", "R")
    site.run(HOUR)
    assert site.run(7 * HOUR) == []
    [mail] = site.run(HOUR / 2)
    assert mail.subject.endswith("Summary: 2 failed, 1 open")
    assert "prod: 2 succeeded, 2 failed, 1 unfinished, 2,000 rows loaded" in mail.text
    assert mail.text.index("BROKEN failed") < mail.text.index("MENDED failed")
    [mail] = site.run(DAY, step=4 * HOUR)
    assert mail.subject.endswith("Summary: 0 failed, 1 open")
    assert "MENDED" not in mail.text


def test_summaries_missed_during_a_stop_become_one(site):
    summary_site(site)
    site.stop()
    site.clock.now += 3 * DAY
    assert len(site.start() + site.run(HOUR) + site.start()) == 1
