package noderoll.builtin.decision_test

import data.noderoll.builtin.decision

_builtin := {{"rule": "some-rule", "message": "Built in."}}

_user := {{"rule": "", "message": "Mine."}}

test_denials_add_up if {
	decision.node.deny == _builtin | _user with data.noderoll.builtin.node.deny as _builtin
		with data.noderoll.node.deny as {"Mine."}
}

test_a_disabled_rule_denies_nothing if {
	count(decision.budget.deny) == 0 with data.noderoll.builtin.budget.deny as _builtin
		with data.noderoll.config.disabled as {"some-rule"}
}

test_a_keep_silences_only_built_in_rules if {
	verdict := decision.pod with data.noderoll.builtin.pod.block as _builtin
		with data.noderoll.builtin.pod.wait as _builtin
		with data.noderoll.pod as {"keep": {"Mine."}, "wait": {"Mine."}, "block": {"Mine."}}
		with input as {"pod": {"role": ""}}
	verdict == {"keep": _user, "wait": _user, "block": _user, "order": {0}}
}

test_a_wait_silences_built_in_blocks if {
	verdict := decision.pod with data.noderoll.builtin.pod.block as _builtin
		with data.noderoll.builtin.pod.wait as _builtin
		with input as {"pod": {"role": ""}}
	verdict == {"keep": set(), "wait": _builtin, "block": set(), "order": {0}}
}
