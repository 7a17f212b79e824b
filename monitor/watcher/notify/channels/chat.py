"""Teams, Slack, PagerDuty and the rest, through Apprise."""

import json
import re
from collections.abc import Iterator, Sequence
from urllib.parse import parse_qs, urlencode, urlsplit

from apprise import Apprise, NotifyFormat, OverflowMode

from monitor.common.mail.refusals import Refusal
from monitor.watcher.notify.channels.direct import Direct
from monitor.watcher.notify.rendering import RenderedMessage
from monitor.watcher.notify.template_data import TemplateData
from monitor.watcher.settings.receivers import Receiver
from monitor.watcher.views.finding import FindingView

_DEADLINE = 30
_MOST_LISTED = 10
_DETAILS = ("Session", "Plan", "Step", "Ended", "Since")
# Apprise escapes Markdown and HTML, but services find mentions and links in plain text too.
_LIVE = re.compile(r"(@(?=\S)|<(?=[!@#/a-zA-Z])|\](?=\())")
_BREAK = "\\1\N{ZERO WIDTH SPACE}"


class Chat(Direct):
    def __init__(self, name: str, url: str) -> None:
        super().__init__(name)
        self._url = url

    def encode(
        self,
        rendered: RenderedMessage,
        receiver: Receiver,
        message_id: str,
        thread: str | None,
        now: float,
    ) -> bytes:
        report = rendered.report
        body = rendered.text if rendered.is_minimal or report.summary else "\n".join(_lines(report))
        is_one_alert = report.template in ("alert", "recovery")
        message = {
            "title": _LIVE.sub(_BREAK, rendered.subject),
            "body": _LIVE.sub(_BREAK, body),
            "type": _type_of(report),
            "incident": f"loadwatch-{report.tag}-{report.lead.alert}"
            if is_one_alert
            else message_id,
        }
        return json.dumps(message).encode()

    def post(self, content: bytes) -> Refusal | None:
        message = json.loads(content)
        service = Apprise.instantiate(self._address(message["incident"]))
        if service is None:
            return Refusal("body", "Apprise does not accept the address", temporary=True)
        if service.overflow_mode == OverflowMode.UPSTREAM:
            service.overflow_mode = OverflowMode.TRUNCATE
        result = Apprise(service).notify(
            message["body"], message["title"], message["type"], NotifyFormat.TEXT, timeout=_DEADLINE
        )
        if result:
            return None
        # Apprise does not say whether another try could help.
        words = " ".join(entry.message for entry in result.logs())
        return Refusal("body", words or f"no answer within {_DEADLINE} s", temporary=True)

    def _address(self, incident: str) -> str:
        """PagerDuty would page for a recovery too, unless told which incident it resolves."""
        parts = urlsplit(self._url)
        if parts.scheme != "pagerduty" or {"action", "dedup"} & parse_qs(parts.query).keys():
            return self._url
        pairing = urlencode({"action": "map", "dedup": incident})
        return f"{self._url}{'&' if parts.query else '?'}{pairing}"


def _type_of(report: TemplateData) -> str:
    if report.summary:
        return "info"
    if report.recoveries and (report.template != "digest" or not report.items):
        return "success"
    severities = {item.severity for item in report.items}
    return (
        "failure" if "critical" in severities else "warning" if "warning" in severities else "info"
    )


def _lines(report: TemplateData) -> Iterator[str]:
    """Shorter than the mail, with what matters most first, as a service may cut it off."""
    lead = report.lead
    if report.template == "digest":
        for group in report.groups[:_MOST_LISTED]:
            yield f"{group.heading}: {group.why}".removesuffix(": ")
            yield _titles(group.items)
        if (more := len(report.groups) - _MOST_LISTED) > 0:
            yield f"There are {more:,} more causes."
    else:
        yield from filter(None, (f"{lead.headline}.", lead.cause, lead.reason, lead.note))
        yield from (f"{heading}: {value}" for heading, value in lead.details if heading in _DETAILS)
        if report.others:
            yield f"Also: {_titles(report.others)}"
        if lead.runbook:
            yield f"Runbook: {lead.runbook}"
    if report.recoveries and report.template != "recovery":
        yield f"Recovered: {_titles(report.recoveries)}"
    if report.link:
        yield report.link


def _titles(items: Sequence[FindingView]) -> str:
    more = len(items) - _MOST_LISTED
    listed = ", ".join(item.title for item in items[:_MOST_LISTED])
    return f"{listed} and {more:,} more" if more > 0 else listed
