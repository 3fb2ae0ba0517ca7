# METADATA
# description: At most three nodes are in flight in the whole cluster, however many rollouts run.
package noderoll.node

deny contains reason if {
	count(input.fleet.inFlight) >= _cap
	reason := sprintf("The cluster allows %d nodes in flight. This node starts when one is back.", [_cap])
}

_cap := 3
