package suite_test

import (
	"path/filepath"
	"testing"

	"github.com/noderoll/noderoll/internal/policy/suite"
)

func TestExamples(t *testing.T) {
	dirs, err := filepath.Glob("../../../examples/policies/*")
	if err != nil || len(dirs) == 0 {
		t.Fatalf("found %d examples: %v", len(dirs), err)
	}
	for _, dir := range dirs {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			if outcome, err := suite.Run(t.Context(), dir); err != nil || outcome.Passed == 0 || outcome.Failed > 0 {
				t.Errorf("error %v\n%s", err, outcome.Report)
			}
		})
	}
}
