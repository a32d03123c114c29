//go:build broker

package conformance_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stoat-harness/stoat/harness/brokertest"
	"github.com/stoat-harness/stoat/harness/client"
	"github.com/stoat-harness/stoat/harness/conformance"
)

func TestBuiltInClientsConform(t *testing.T) {
	broker := brokertest.Start(t)
	for _, language := range []client.Language{client.Go, client.Node, client.Python} {
		t.Run(language.String(), func(t *testing.T) {
			for _, result := range slices.Concat(
				conformance.Run(t.Context(), broker.Runtimes, language, broker.Login),
				conformance.RunPatterns(t.Context(), broker.Runtimes, language, broker.Login),
			) {
				if result.Err != nil {
					t.Errorf("%s: %v", result.Name, result.Err)
				}
			}
		})
	}
}

func TestRubyConformsForPlainTraffic(t *testing.T) {
	if err := client.FindRuby(t.Context()); err != nil {
		t.Skip(err)
	}
	broker := brokertest.Start(t)
	for _, result := range conformance.Run(t.Context(), broker.Runtimes, client.Ruby, broker.Login) {
		if result.Err != nil {
			t.Errorf("%s: %v", result.Name, result.Err)
		}
	}
}

// The Node client with a planted bug, as a custom client, must fail the rule that the bug breaks.
func TestPlantedBugIsCaught(t *testing.T) {
	broker := brokertest.Start(t)
	var commands []string
	for _, role := range []client.Role{client.Publisher, client.Consumer} {
		command, err := broker.Runtimes.Command(client.Node, role)
		if err != nil {
			t.Fatal(err)
		}
		commands = append(commands, "node --require ./testdata/transient.js '"+command.Args[1]+"'")
	}
	var failed []string
	for _, result := range conformance.Run(t.Context(), broker.Runtimes, client.Custom("transient", commands[0], commands[1]), broker.Login) {
		if result.Err != nil {
			failed = append(failed, result.Name+": "+result.Err.Error())
		}
	}
	if len(failed) != 2 || !strings.Contains(failed[0], "not persistent") || !strings.Contains(failed[1], "delivery mode 1") {
		t.Errorf("the failures are %q", failed)
	}
}
