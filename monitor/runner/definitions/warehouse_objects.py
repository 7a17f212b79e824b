"""Finds the dimensions and facts in the definitions, and gives each a scenario."""

from collections.abc import Iterator
from dataclasses import dataclass

from monitor.common.settings.document import Document, Location
from monitor.runner.definitions.catalog import Catalog
from monitor.runner.definitions.scenarios import Scenario
from monitor.runner.steps.load import LoadStep
from monitor.runner.variables import Variable
from monitor.runner.warehouse.definitions import JOB_PROCESS_TYPE, Dimension, Fact


@dataclass(frozen=True)
class Listing:
    """An object, as one model lists it."""

    loaded: Dimension | Fact
    path: tuple[str, str, str]
    """Mart, group and model."""
    document: Document
    location: Location


def listings(catalog: Catalog) -> Iterator[Listing]:
    for document, definitions in catalog.files:
        for m, mart in enumerate(definitions.warehouse):
            for g, group in enumerate(mart.groups):
                for n, model in enumerate(group.models):
                    path = mart.mart, group.name, model.name
                    for section in ("dimensions", "facts"):
                        for index, loaded in enumerate(getattr(model, section)):
                            location = ("warehouse", m, "groups", g, "models", n, section, index)
                            yield Listing(loaded, path, document, location)


def add_warehouse(catalog: Catalog) -> None:
    """Adds one scenario for each object, named after it."""
    listed = list(listings(catalog))
    if listed:
        catalog.variables.setdefault(JOB_PROCESS_TYPE, Variable(name=JOB_PROCESS_TYPE))
    dimensions = {one.loaded.name: one.loaded for one in listed if type(one.loaded) is Dimension}
    added: set[Dimension | Fact] = set()
    for listing in listed:
        loaded = listing.loaded
        if loaded in added:  # Models share a dimension by repeating it, as a YAML alias does.
            continue
        added.add(loaded)
        step = LoadStep.model_construct(
            name="Load", max_errors=loaded.max_errors, load=loaded, dimensions=dimensions
        )
        scenario = Scenario.model_construct(
            name=loaded.name,
            description=loaded.description,
            folder="/".join(listing.path),
            steps=(step,),
        )
        catalog.add(scenario, listing.document, listing.location)
