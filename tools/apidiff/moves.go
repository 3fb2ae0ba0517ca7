package main

// moves maps the release's path of an internal package to today's. It needs only the packages whose types
// appear in exported signatures. No other module can spell their paths, so none notices a move.
var moves = map[string]string{
	"internal/bus":          "internal/events/bus",
	"internal/fleet":        "internal/cluster/index",
	"internal/kube":         "internal/cluster/kube",
	"internal/kubeversion":  "internal/model/kubeversion",
	"internal/ledger":       "internal/cluster/ledger",
	"internal/policy/input": "internal/cluster/input",
	"internal/service":      "internal/runtime/service",
	"internal/steer":        "internal/cluster/steer",
}
