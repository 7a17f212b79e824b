import re
import shlex
from pathlib import Path

import pytest

from monitor.common.clock import DAY

PAGE = Path(__file__).parents[2] / "docs" / "getting-started.md"


@pytest.mark.real_clock
def test_the_pages_commands_lead_to_a_test_mail_and_a_runners_failure(site, cli, monkeypatch):
    site.odi.session("LOAD_SALES", "E", ago=DAY)
    site.path.unlink()
    script = "".join(re.findall(r"```sh\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL))
    script = re.sub(r"jdbc:oracle[^']*", site.odi.url, script.replace("\\\n", ""))
    script = script.replace("PROD_ODI_REPO", "main")
    script = script.replace("mail.example.com:587", f"127.0.0.1:{site.smtp.port} --tls none")
    assert not re.search(r"\.example\.com", script)

    for line in script.splitlines():
        program, *arguments = shlex.split(line, comments=True)
        if program == "export":
            monkeypatch.setenv(*arguments[0].split("="))
        elif program == "cd":
            monkeypatch.chdir(arguments[0])
        else:
            result = cli(*arguments)
            assert result.status == ("fails on purpose" in line), (line, result.err)

    greeting, failure = site.new_mails()
    assert "Test message" in greeting.subject
    assert failure.subject.startswith("[local] Error occurred on session : LOAD_SALES")
    assert "ORA-00942" in (site.folder / "mail.html").read_text()
