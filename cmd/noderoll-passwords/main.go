// Command noderoll-passwords creates a Secret of random passwords, unless it exists. The chart runs it as a hook.
package main

import "github.com/noderoll/noderoll/cmd/internal/passwordsmain"

func main() { passwordsmain.Main() }
