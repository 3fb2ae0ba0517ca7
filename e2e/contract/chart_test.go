package contract

import (
	"bytes"
	"os"
	"os/exec"
	"regexp"
	"testing"

	"github.com/noderoll/noderoll/e2e/toolchain"
	"github.com/noderoll/noderoll/schemas"
)

const chartDir = "../../deploy/helm"

// traced marks the values that must show in the manifests, so that a value that is accepted and ignored fails too.
var traced = regexp.MustCompile(`frozen-[a-z-]+`)

func TestHelmValues(t *testing.T) {
	t.Parallel()
	helm, err := toolchain.Helm(t.Context())
	must(t, err)
	schema, err := os.ReadFile(chartDir + "/values.schema.json")
	must(t, err)
	covered, root := coverage{}, rootOf("values", parse(t, schema))
	each(t, "helm/*.yaml", func(t *testing.T, s sample) {
		covered.add(t, root, parse(t, s.text))
		var stderr bytes.Buffer
		cmd := exec.CommandContext(t.Context(), helm, "template", "noderoll", chartDir, "--namespace", namespace, "--values", s.path)
		cmd.Env, cmd.Stderr = []string{"HOME=" + t.TempDir()}, &stderr
		manifests, err := cmd.Output()
		if err != nil {
			t.Fatalf("helm: %v\n%s", err, &stderr)
		}
		for _, value := range traced.FindAll(s.text, -1) {
			if !bytes.Contains(manifests, value) {
				t.Errorf("the chart ignores the value %s", value)
			}
		}
	})
	covered.complete(t, root)
	for _, command := range schemas.Commands() {
		if !bytes.Contains(schema, []byte(`"`+command+`"`)) {
			t.Errorf("the chart cannot give a NATS user the command %s", command)
		}
	}
}
