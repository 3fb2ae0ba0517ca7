# METADATA
# description: |
#   A budget labelled tier=critical always keeps one disruption for a failure that nobody planned.
#   Such a budget has to allow two or more when healthy, or its nodes never start.
package noderoll.budget

deny contains reason if {
	input.budget.labels.tier == "critical"

	# Pods that can move leave one at a time. Pinned ones are all down together.
	needed := max([1, input.pinnedPods]) + 1
	input.budget.disruptionsAllowed < needed
	reason := sprintf("It is critical and keeps one disruption spare, so it has to allow %d. It allows %d.", [
		needed,
		input.budget.disruptionsAllowed,
	])
}
