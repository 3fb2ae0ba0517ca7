package noderoll.spare_test

import data.noderoll.budget

test_the_last_disruption_is_kept if {
	count(budget.deny) == 1 with input as _question("critical", 1, 0)
}

test_one_of_two_may_be_spent if {
	count(budget.deny) == 0 with input as _question("critical", 2, 0)
}

test_pinned_pods_count_together if {
	count(budget.deny) == 1 with input as _question("critical", 2, 2)
	count(budget.deny) == 0 with input as _question("critical", 3, 2)
}

test_other_budgets_are_spent_in_full if {
	count(budget.deny) == 0 with input as _question("web", 1, 0)
}

_question(tier, allowed, pinned) := {
	"budget": {"labels": {"tier": tier}, "disruptionsAllowed": allowed},
	"pinnedPods": pinned,
}
