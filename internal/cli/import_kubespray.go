package cli

import "github.com/spf13/cobra"

func (a *app) importKubesprayCommand() *cobra.Command { return &cobra.Command{Use: "kubespray"} }
