"""Chooses jobs by globs, for rules, silences and maintenance windows."""

import re
from fnmatch import translate
from functools import cache
from typing import NamedTuple

from pydantic import Field

from monitor.common.settings.values import Model, Texts
from monitor.watcher.records import RUN, Attempt, Job


class Labels(NamedTuple):
    """What a match looks at. None is "not known", and fits no glob."""

    kind: str
    repository: str
    job: str
    context: str
    entity: str
    name: str | None = None
    plan: str | None = None
    agent: str | None = None
    keywords: str | None = None
    process: str | None = None

    @classmethod
    def of(cls, repository: str, attempt: Attempt) -> "Labels":
        a = attempt
        return cls(
            a.kind,
            repository,
            a.job_name,
            a.context,
            a.entity,
            a.name,
            a.plan,
            a.agent,
            a.keywords,
            a.process,
        )

    @classmethod
    def of_job(cls, job: Job) -> "Labels":
        plan = job.name if job.kind == RUN else None
        return cls(job.kind, job.repository, job.name, job.context, job.entity, plan=plan)


class Match(Model):
    """Each key takes a glob or a list of them, in any letter case. Every key given must fit."""

    name: Texts = Field((), description="The name of the scenario, session or plan.")
    repository: Texts = Field((), description="A key of `repositories`.")
    context: Texts = Field((), description="The context code.")
    plan: Texts = Field((), description="The plan: its runs, and the sessions that they start.")
    agent: Texts = Field((), description="The agent.")
    keyword: Texts = Field((), description="Any one of the keywords.")
    process: Texts = Field((), description="The process of an execution plan.")
    entity: Texts = Field((), description="The entity of an execution plan.")

    def matches(self, labels: Labels) -> bool:
        return (
            matches(self.name, labels.job, labels.name)
            and matches(self.repository, labels.repository)
            and matches(self.context, labels.context)
            and matches(self.plan, labels.plan)
            and matches(self.agent, labels.agent)
            and matches(self.process, labels.process)
            and matches(self.entity, labels.entity)
            and matches(self.keyword, *map(str.strip, (labels.keywords or "").split(",")))
        )

    @property
    def is_empty(self) -> bool:
        return not any(globs for _, globs in self)


def matches(globs: tuple[str, ...], *values: str | None) -> bool:
    """No globs at all fit anything."""
    return not globs or any(v is not None and _pattern(globs).match(v) for v in values)


@cache
def _pattern(globs: tuple[str, ...]) -> re.Pattern[str]:
    # A name such as "Load [EU]" is matched as it is written, too.
    # And "A, B" is a list as well as a name, as it is for addresses.
    parts = [part.strip() for glob in globs if "," in glob for part in glob.split(",")]
    choices = (f"{translate(g)}|{re.escape(g)}\\Z" for g in (*globs, *filter(None, parts)))
    return re.compile("|".join(choices), re.IGNORECASE)
