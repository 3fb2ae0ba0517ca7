// Command noderoll-upgrader is the upgrader service.
package main

import "github.com/noderoll/noderoll/cmd/internal/upgradermain"

func main() { upgradermain.Main() }
