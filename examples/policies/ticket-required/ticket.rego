# METADATA
# description: A rollout that an outside command started must name a ticket, such as CHG-1234, in its reason.
package noderoll.node

deny contains "The request names no ticket. Put one like CHG-1234 in the rollout's annotation noderoll.io/reason." if {
	input.rollout.annotations["noderoll.io/command-source"]
	not _names_a_ticket
}

_names_a_ticket if regex.match(`\bCHG-[0-9]+\b`, input.rollout.annotations["noderoll.io/reason"])
