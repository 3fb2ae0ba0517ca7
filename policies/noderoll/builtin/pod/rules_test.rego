package noderoll.builtin.pod_test

import data.noderoll.builtin.pod

_web := {
	"namespace": "shop", "name": "web-1", "phase": "Running", "ownerKind": "ReplicaSet", "ownerName": "web",
	"terminating": false, "static": false, "action": false, "budgets": ["shop/web"],
}

_two := ["shop/all", "shop/web"]

_cases := {
	"ordinary": [{}, set()],
	"emptyDir": [{"emptyDirs": ["cache"]}, set()],
	"static": [{"static": true, "ownerKind": ""}, {"keep static"}],
	"succeeded": [{"phase": "Succeeded", "ownerKind": ""}, {"keep finished"}],
	"failed": [{"phase": "Failed"}, {"keep finished"}],
	"daemon": [{"ownerKind": "DaemonSet"}, {"keep daemonset"}],
	"action": [{"action": true}, {"wait action"}],
	"finished action": [{"action": true, "phase": "Succeeded"}, {"keep finished"}],
	"bare": [{"ownerKind": ""}, {"block no-controller"}],
	"bare and pending": [{"ownerKind": "", "phase": "Pending"}, {"block no-controller"}],
	"bare and terminating": [{"ownerKind": "", "terminating": true}, set()],
	"two budgets": [{"budgets": _two}, {"block two-budgets"}],
	"two budgets and pending": [{"budgets": _two, "phase": "Pending"}, set()],
	"two budgets and terminating": [{"budgets": _two, "terminating": true}, set()],
}

_findings contains concat(" ", [kind, finding.rule]) if {
	some kind, findings in {"keep": pod.keep, "wait": pod.wait, "block": pod.block}
	some finding in findings
}

test_findings[name] if {
	some name, [changes, want] in _cases
	_findings == want with input as {"pod": object.union(_web, changes)}
}
