package kubeversion_test

import (
	"testing"

	"github.com/noderoll/noderoll/internal/model/kubeversion"
)

var longPath = kubeversion.ParsePath([]string{"v1.31.4", "v1.32.3", "v1.33.4"}, "v1.34.3")

func TestAWorkerJumpsAsFarAsTheSkewAllows(t *testing.T) {
	for from, want := range map[string]string{
		"v1.30.9": "v1.31.4, v1.32.3, v1.33.4",
		"v1.31.4": "v1.32.3, v1.33.4, v1.34.3",
		"v1.31.0": "v1.31.4, v1.32.3, v1.33.4, v1.34.3",
		"v1.33.9": "v1.34.3",
		"v1.28.0": "v1.31.4",
		"v1.35.0": "v1.34.3",
	} {
		if got := longPath.Jump(kubeversion.ParsePath(nil, from)[0]).String(); got != want {
			t.Errorf("from %s: got %s, want %s", from, got, want)
		}
	}
}

func TestAConditionMatchesTheJumpOrOneHop(t *testing.T) {
	for _, c := range []struct {
		from, to string
		want     bool
	}{
		{"1.31", "1.34", true}, {"1.32", "1.33", true}, {"1.33", "", true}, {"", "1.32", true}, {"<1.33", ">=1.33", true},
		{"1.31", "1.33", false}, {"1.32", "1.34", false}, {"1.34", "", false}, {"", "1.31", false},
	} {
		starts, _ := kubeversion.ParseRange(c.from)
		ends, _ := kubeversion.ParseRange(c.to)
		if got := longPath.Spans(longPath[0], starts, ends); got != c.want {
			t.Errorf("from %q to %q: got %t", c.from, c.to, got)
		}
	}
}

func TestTheLineToAddKeepsWhatIsThere(t *testing.T) {
	got := kubeversion.ParsePath([]string{"v1.33.4+k3s1"}, "v1.35.1+k3s1").ViaLine(longPath[0])
	if want := "via: [v1.32.0+k3s1, v1.33.4+k3s1, v1.34.0+k3s1]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
