// Command noderoll-hookrunner is the hookrunner service.
package main

import "github.com/noderoll/noderoll/cmd/internal/hookrunnermain"

func main() { hookrunnermain.Main() }
