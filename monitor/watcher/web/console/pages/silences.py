"""The silences that are in force."""

from monitor.watcher.state.silences import load_silences
from monitor.watcher.web.console.pages.lists import PAGE, silence_entries
from monitor.watcher.web.console.visit import Visit
from monitor.watcher.web.html import Values


def silences_page(visit: Visit) -> Values:
    backend = visit.backend
    with backend.store.reading() as connection:
        silences = load_silences(connection, backend.clock())[::-1]
        shown = silences[visit.skipped :][:PAGE]
        return {"silences": silence_entries(backend, connection, shown), "total": len(silences)}
