# METADATA
# description: No node starts during a change freeze, unless its rollout is labelled as an emergency.
package noderoll.node

deny contains reason if {
	not input.rollout.labels["example.com/emergency"] == "true"

	some freeze in _freezes
	now := time.parse_rfc3339_ns(input.now)
	now >= time.parse_rfc3339_ns(freeze.from)
	now < time.parse_rfc3339_ns(freeze.until)
	reason := sprintf("The %s freeze is on. This node starts after %s.", [freeze.name, freeze.until])
}

_freezes := [
	{"name": "Black Friday", "from": "2030-11-25T00:00:00-05:00", "until": "2030-12-03T00:00:00-05:00"},
	{"name": "year-end", "from": "2030-12-20T00:00:00Z", "until": "2031-01-06T00:00:00Z"},
]
