"""A recovery keeps its caveat in chat, also when it shares a message."""

from monitor.common.clock import HOUR


def test_chat_says_what_was_never_loaded_when_recoveries_come_together(site, hook):
    site.configure(receivers={"admins": {"apprise": f"json://{hook.place}/"}})
    site.start()
    names = [f"LOAD_{number}" for number in range(30)]
    for day, status in (("01", "E"), ("02", "D")):
        site.odi.sessions(names, status, startup_variables=f"DAY=2027-01-{day}")
        site.run(HOUR)
    assert "Recovered: 30 jobs" in hook.accepted[-1].json["title"]
    assert "never loaded" in hook.accepted[-1].json["message"]
