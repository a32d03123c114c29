//go:build broker

package scenarios_test

import (
	"testing"

	"github.com/stoat-harness/stoat/harness"
	_ "github.com/stoat-harness/stoat/scenarios"
)

// TestScenarios is the gate for those who use Ginkgo's own command: ginkgo -p -tags broker ./scenarios
func TestScenarios(t *testing.T) {
	harness.Test(t, harness.Options{Labels: "gate", Out: "../results", Command: []string{"go", "run", "./cmd/stoat", "run"}})
}
