// Command noderoll-planner is the planner service.
package main

import (
	"github.com/spf13/pflag"

	"github.com/noderoll/noderoll/internal/lifecycle"
	"github.com/noderoll/noderoll/internal/policy"
	"github.com/noderoll/noderoll/internal/service"
	"github.com/noderoll/noderoll/services/planner"
)

func main() {
	var policyDir string
	service.Binary{
		Service:  lifecycle.Planner,
		AddFlags: func(flags *pflag.FlagSet) { flags.StringVar(&policyDir, "policy", "", "folder of Rego files") },
		Define: func(service.Settings) (service.Definition, error) {
			rules, err := policy.Load(policyDir)
			return planner.New(planner.Config{Policy: policy.Fixed(rules)}), err
		},
	}.Main()
}
