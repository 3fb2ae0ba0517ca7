// Command noderoll-planner is the planner service.
package main

import "github.com/noderoll/noderoll/cmd/internal/plannermain"

func main() { plannermain.Main() }
