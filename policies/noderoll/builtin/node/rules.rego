# METADATA
# description: Built-in reasons for a node not to start.
package noderoll.builtin.node

deny contains {"rule": "not-ready", "message": message} if {
	input.node.ready == false
	message := sprintf(
		"Node %s is not Ready, so its upgrade could not be confirmed. It starts when it is Ready again.",
		[input.node.name],
	)
}

deny contains {"rule": "leaving", "message": message} if {
	input.node.leaving == true
	message := sprintf(
		"Node %s is being removed. It is skipped once it is gone, or starts if that is called off.",
		[input.node.name],
	)
}
