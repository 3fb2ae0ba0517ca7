// Command noderoll-drainer is the drainer service.
package main

import "github.com/noderoll/noderoll/cmd/internal/drainermain"

func main() { drainermain.Main() }
