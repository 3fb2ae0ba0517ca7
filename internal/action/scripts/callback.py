"""Tells noderoll where a run of Ansible is, and why it has failed.

Ansible loads it from beside the first playbook, whatever callbacks ansible.cfg names.
It keeps one small file up to date, which ansiblereport.go reads.
"""

import json
import os

from ansible.plugins.callback import CallbackBase

REPORT = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "report.json")
KEPT = 4096


def field(result, name):
    """ansible-core 2.19 made a result's fields public."""
    return getattr(result, name) if hasattr(result, name) else getattr(result, "_" + name)


def describe(result, unreachable):
    values = field(result, "result")
    failure = {"task": field(result, "task").get_name(), "host": field(result, "host").get_name(), "unreachable": unreachable}
    # Of a loop, the message only says that an item has failed.
    items = values.get("results")
    for item in items if isinstance(items, list) else []:
        if isinstance(item, dict) and (item.get("failed") or item.get("unreachable")):
            values = item
            break
    # Ansible takes everything else out of a result under no_log, before any callback sees it.
    if "censored" in values:
        return dict(failure, hidden=True)
    stderr = values.get("stderr") or values.get("module_stderr") or ""
    # get_url says only "Request failed", and has the server's answer beside that.
    msg = ": ".join(str(values[key]) for key in ("msg", "response") if values.get(key))
    return dict(failure, msg=msg[:KEPT], stderr=str(stderr)[-KEPT:])


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "noderoll"
    CALLBACK_NEEDS_ENABLED = False

    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.report = {}
        self.failures = {}

    def write(self, **changes):
        self.report.update(changes)
        with open(REPORT + ".new", "w") as file:
            json.dump(self.report, file)
        os.replace(REPORT + ".new", REPORT)

    def note_failure(self, result, unreachable):
        failure = describe(result, unreachable)
        self.failures[failure["host"]] = failure

    def v2_playbook_on_play_start(self, play):
        self.write(play=play.get_name(), task="")

    def v2_playbook_on_task_start(self, task, is_conditional):
        self.write(task=task.get_name())

    def v2_playbook_on_handler_task_start(self, task):
        self.write(task=task.get_name())

    def v2_runner_on_failed(self, result, ignore_errors=False):
        if not ignore_errors:
            self.note_failure(result, unreachable=False)

    def v2_runner_on_unreachable(self, result):
        self.note_failure(result, unreachable=True)

    def v2_playbook_on_stats(self, stats):
        # Only the tally tells a failure that counted from one that was rescued or ignored.
        for host, failure in self.failures.items():
            if stats.failures.get(host) or stats.dark.get(host):
                self.write(failure=failure)
                return
