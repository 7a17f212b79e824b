import re
from pathlib import Path

from monitor.onboarding.reference import reference


def test_the_reference_is_current():
    page = Path(__file__).parents[2] / "docs" / "reference.md"
    assert page.read_text("utf-8") == reference(), (
        "Run: python -m monitor.onboarding.reference docs/reference.md"
    )


def test_every_key_is_explained():
    assert re.findall(r"(?m)^\| `.*\|  \|$", reference()) == []


def test_every_link_leads_to_one_section():
    page = reference()
    anchors = [title.lower().replace(" ", "-") for title in re.findall(r"(?m)^#+ (.*)", page)]
    assert len(anchors) == len({*anchors})
    assert {*re.findall(r"\]\(#(.*?)\)", page)} <= {*anchors}
