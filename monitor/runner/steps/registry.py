"""Every kind of step."""

from monitor.runner.steps.assign import SetStep
from monitor.runner.steps.base import ScenarioStep
from monitor.runner.steps.call import CallStep
from monitor.runner.steps.command import CommandStep
from monitor.runner.steps.copy import CopyStep
from monitor.runner.steps.evaluate import EvaluateStep
from monitor.runner.steps.fail import RaiseStep
from monitor.runner.steps.http import HttpStep
from monitor.runner.steps.mail import MailStep
from monitor.runner.steps.python import PythonStep
from monitor.runner.steps.refresh import RefreshStep
from monitor.runner.steps.sql import SqlFileStep, SqlStep

KINDS: list[type[ScenarioStep]] = [
    SqlStep,
    SqlFileStep,
    CopyStep,
    CommandStep,
    PythonStep,
    CallStep,
    SetStep,
    RefreshStep,
    EvaluateStep,
    RaiseStep,
    MailStep,
    HttpStep,
]
