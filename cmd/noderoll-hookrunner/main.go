// Command noderoll-hookrunner is the hookrunner service.
package main

import (
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/runtime/service"
	"github.com/noderoll/noderoll/services/hookrunner"
)

func main() {
	service.Binary{
		Service: lifecycle.Hookrunner,
		Define:  func(service.Settings) (service.Definition, error) { return hookrunner.New(nil), nil },
	}.Main()
}
