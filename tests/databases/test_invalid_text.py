"""Oracle stores text that is not valid in its own encoding, and sends it as it is."""

import socket

from tests.support.site import named_numbers


def test_invalid_utf8_in_a_clob_or_a_varchar_costs_one_character(make_site, monkeypatch):
    site, send = make_site("oracle"), socket.socket.sendall
    site.start()
    site.odi.session("ODD", "E", sess_keywords="kQQQk", error_message="ORA-01555: aQQQb")
    good = site.odi.session("GOOD", "E")
    monkeypatch.setattr(
        socket.socket,
        "sendall",
        lambda self, data: send(self, bytes(data).replace(b"QQQ", b"Q\xffQ")),
    )
    site.read()
    monkeypatch.undo()
    mails = site.run()
    assert any(good in named_numbers(mail) for mail in mails)
    assert any("ORA-01555: aQ\ufffdQb" in mail.text for mail in mails)
