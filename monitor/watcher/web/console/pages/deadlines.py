"""All the deadlines of a night."""

from monitor.watcher.web.console.pages.lists import PAGE
from monitor.watcher.web.console.visit import Visit
from monitor.watcher.web.deadlines import deadline_list, deadline_period
from monitor.watcher.web.html import Values


def deadlines_page(visit: Visit) -> Values:
    backend, night = visit.backend, visit.night(visit.text("night"))
    with backend.store.reading() as connection:
        period = deadline_period(connection, night, backend.clock())
        deadlines = deadline_list(backend, connection, period, PAGE, visit.skipped)
    return {"night": night, "deadlines": deadlines}
