// Command noderoll-upgrader is the upgrader service.
package main

import (
	"github.com/noderoll/noderoll/internal/model/lifecycle"
	"github.com/noderoll/noderoll/internal/runtime/service"
	"github.com/noderoll/noderoll/services/upgrader"
)

func main() {
	service.Binary{
		Service: lifecycle.Upgrader,
		Define:  func(service.Settings) (service.Definition, error) { return upgrader.New(nil), nil },
	}.Main()
}
