package toolchain

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
)

const natsServer = "github.com/nats-io/nats-server/v2"

var toolDirective = regexp.MustCompile(`(?m)^tool\s+(\S+)$`)

// Tool returns the path of the Go program pinned in tools/NAME/go.mod, building
// it if that file is new. "nats-server" is the version that the CLI embeds.
func Tool(ctx context.Context, name string) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	if name == "nats-server" {
		version, err := run(ctx, root, "go", "list", "-m", natsServer)
		if err != nil {
			return "", err
		}
		return build(ctx, name, root, natsServer, version)
	}
	module := filepath.Join(root, "tools", name)
	pins, err := os.ReadFile(filepath.Join(module, "go.mod"))
	if err != nil {
		return "", fmt.Errorf("unknown tool %q: %w", name, err)
	}
	directive := toolDirective.FindSubmatch(pins)
	if directive == nil {
		return "", fmt.Errorf("tools/%s/go.mod has no tool directive", name)
	}
	return build(ctx, name, module, string(directive[1]), string(pins))
}

func build(ctx context.Context, name, module, pkg, pins string) (string, error) {
	// Linters and generators cannot read code for a newer Go than built them.
	sum := sha256.Sum256([]byte(pins + runtime.Version() + runtime.GOARCH))
	dir, err := cached(fmt.Sprintf("%s-%x", name, sum[:6]), func(dir string) error {
		announce("Building %s. This happens once, and can take a few minutes.", name)
		_, err := run(ctx, module, "go", "build", "-o", filepath.Join(dir, name), pkg)
		return err
	})
	return filepath.Join(dir, name), err
}
