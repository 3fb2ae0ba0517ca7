package contract

import (
	"os/exec"
	"regexp"
	"testing"

	"github.com/noderoll/noderoll/e2e/toolchain"
	"github.com/noderoll/noderoll/internal/model/lifecycle"
)

func TestEachProgramTellsItsVersionWithNoCluster(t *testing.T) {
	t.Parallel()
	programs := map[string][]string{"noderoll": {"version"}}
	for _, service := range lifecycle.Services {
		programs["noderoll-"+string(service)] = []string{"version", "--version"}
	}
	for name, arguments := range programs {
		path, err := toolchain.Product(t.Context(), name)
		must(t, err)
		for _, argument := range arguments {
			cmd := exec.CommandContext(t.Context(), path, argument)
			cmd.Env = []string{"HOME=" + t.TempDir()}
			if out, err := cmd.Output(); err != nil || !regexp.MustCompile(`^`+name+` \S+ \(.*go1\..*\)\n$`).Match(out) {
				t.Errorf("%s %s: %v\n%s", name, argument, err, out)
			}
		}
	}
}
