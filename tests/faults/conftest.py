import time
from contextlib import closing

import pytest

from tests.support.site import Site


@pytest.fixture
def site(tmp_path, smtp):
    """On the real clock, for a real daemon."""
    with closing(Site(tmp_path, smtp, clock=time.time)) as made:
        made.settings["repositories"]["prod"]["poll"] = "50ms"
        made.configure()
        yield made
