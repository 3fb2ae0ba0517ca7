package cli

import "github.com/spf13/cobra"

func (a *app) importSUCCommand() *cobra.Command { return &cobra.Command{Use: "suc"} }
