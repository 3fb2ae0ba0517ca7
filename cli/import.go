package cli

import "github.com/spf13/cobra"

func (a *app) importCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "import",
		Short: "Print a NodeRollout made from another tool's settings",
		Example: `  noderoll import kubespray inventory/production > rollout.yaml
  noderoll import suc plans.yaml > rollout.yaml`,
	}
	command.AddCommand(a.importKubesprayCommand(), a.importSUCCommand())
	return command
}
