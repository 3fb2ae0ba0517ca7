# METADATA
# description: At most one node of a rack is down, whoever took it down. Nodes without the label are not limited.
package noderoll.node

deny contains reason if {
	some peer in array.concat(input.fleet.inFlight, input.fleet.unavailable)
	peer.labels.rack == input.node.labels.rack
	reason := sprintf("%s is down in rack %s. This node starts when it is back.", [peer.name, peer.labels.rack])
}
