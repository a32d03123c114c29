//go:build broker

package conformance_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/stoat-harness/stoat/harness/client"
	"github.com/stoat-harness/stoat/harness/conformance"
)

func setUp(t *testing.T) (*client.Runtimes, client.Broker) {
	uri, err := amqp.ParseURI(os.Getenv("STOAT_TEST_AMQP_URL"))
	if err != nil {
		t.Fatalf("set STOAT_TEST_AMQP_URL to an unused virtual host: %v", err)
	}
	runtimes, err := client.Setup(t.Context(), t.TempDir(), nil)
	if err != nil {
		t.Fatal(err)
	}
	return runtimes, client.Broker{Host: uri.Host, Port: uri.Port, Username: uri.Username, Password: uri.Password, VHost: uri.Vhost}
}

func TestBuiltInClientsConform(t *testing.T) {
	runtimes, broker := setUp(t)
	for _, language := range []client.Language{client.Go, client.Node, client.Python} {
		t.Run(language.String(), func(t *testing.T) {
			for _, result := range slices.Concat(
				conformance.Run(t.Context(), runtimes, language, broker),
				conformance.RunPatterns(t.Context(), runtimes, language, broker),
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
	runtimes, broker := setUp(t)
	for _, result := range conformance.Run(t.Context(), runtimes, client.Ruby, broker) {
		if result.Err != nil {
			t.Errorf("%s: %v", result.Name, result.Err)
		}
	}
}

// The Node client with a planted bug, as a custom client, must fail the rule that the bug breaks.
func TestPlantedBugIsCaught(t *testing.T) {
	runtimes, broker := setUp(t)
	var commands []string
	for _, role := range []client.Role{client.Publisher, client.Consumer} {
		command, err := runtimes.Command(client.Node, role)
		if err != nil {
			t.Fatal(err)
		}
		commands = append(commands, "node --require ./testdata/transient.js '"+command.Args[1]+"'")
	}
	var failed []string
	for _, result := range conformance.Run(t.Context(), runtimes, client.Custom("transient", commands[0], commands[1]), broker) {
		if result.Err != nil {
			failed = append(failed, result.Name+": "+result.Err.Error())
		}
	}
	if len(failed) != 2 || !strings.Contains(failed[0], "not persistent") || !strings.Contains(failed[1], "delivery mode 1") {
		t.Errorf("the failures are %q", failed)
	}
}
