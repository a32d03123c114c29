package harness

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	"github.com/onsi/ginkgo/v2"

	"github.com/stoat-harness/stoat/harness/cluster"
	"github.com/stoat-harness/stoat/harness/topology"
	"github.com/stoat-harness/stoat/harness/topology/crosscheck"
)

// MoveTo exports the scenario's definitions from the first of TwoBrokers, imports the file as it
// is into the other, and expects both to match what was declared. The queues, which must be
// unused, are then deleted on the first.
func (r *Run) MoveTo(successor *cluster.Node) {
	ginkgo.GinkgoHelper()
	old := r.cluster.Nodes[0]
	if !r.setup.Separate || successor == old {
		r.must(fmt.Errorf("definitions move from %s to the other of harness.TwoBrokers", old))
	}
	r.do("moving the definitions", func(ctx context.Context) error {
		file, err := transfer(ctx, old, http.MethodGet, r.vhost, nil)
		if err == nil {
			_, err = transfer(ctx, successor, http.MethodPost, r.vhost, file)
		}
		return err
	})
	for _, node := range r.cluster.Nodes {
		exported, err := Export(r.ctx, node)
		r.must(err)
		differences := topology.Diff(r.plan.definitions, exported.Only(r.vhost))
		r.Expect(fmt.Sprintf("%s exports what was declared", node), len(differences) == 0, fmt.Sprintf("%d differences %q", len(differences), differences))
	}
	r.must(old.Manage(r.ctx, "deleting the virtual host", func(api *rabbithole.Client) (*http.Response, error) { return api.DeleteVhost(r.vhost) }))
	for _, q := range r.queues {
		q.home = successor
	}
	r.letSettle(r.queues...)
	r.step(fmt.Sprintf("moved the definitions from %s to %s", old, successor))
}

// RandomTopology loads a seeded, tangled topology into a virtual host beside the scenario's. The
// function that it returns sends messages through it, and expects each where the model says.
func (r *Run) RandomTopology(seed uint64, messages int) (expectRouting func()) {
	ginkgo.GinkgoHelper()
	vhost, node := fmt.Sprint(r.vhost, "-seed-", seed), r.cluster.Nodes[0]
	definitions, sent := topology.Random(seed, vhost, messages)
	r.must(r.cluster.AddVHost(r.ctx, vhost))
	r.must(Import(r.ctx, node, definitions))
	return func() {
		ginkgo.GinkgoHelper()
		ctx, cancel := context.WithTimeout(r.ctx, waitLimit)
		defer cancel()
		result, err := crosscheck.Routing(ctx, r.uri(node.AMQPAddr, vhost), definitions, sent)
		r.must(err)
		r.Expect(fmt.Sprintf("the broker routes topology %d as the model does", seed), result.Copies > 0 && len(result.Mismatches) == 0,
			fmt.Sprintf("%d messages, %d copies, %d mismatches %v", result.Messages, result.Copies, len(result.Mismatches), result.Mismatches[:min(3, len(result.Mismatches))]))
	}
}

// uri holds the cluster's password, so it belongs in no log.
func (r *Run) uri(address, vhost string) string {
	return (&url.URL{Scheme: "amqp", User: url.UserPassword(r.cluster.Username, r.cluster.Password), Host: address}).String() + "/" + url.PathEscape(vhost)
}

// Import loads definitions through a node, which then leads their queues. If the broker refuses them, the error is a Refusal.
func Import(ctx context.Context, node *cluster.Node, definitions topology.Definitions) error {
	file, err := json.Marshal(definitions)
	if err == nil {
		_, err = transfer(ctx, node, http.MethodPost, "", file)
	}
	return err
}

// Export is all that a node has been told to hold.
func Export(ctx context.Context, node *cluster.Node) (topology.Definitions, error) {
	file, err := transfer(ctx, node, http.MethodGet, "", nil)
	if err != nil {
		return topology.Definitions{}, err
	}
	return topology.Parse(bytes.NewReader(file))
}

// Refusal is a broker's reason for not importing definitions.
type Refusal struct{ Reason any }

func (r Refusal) Error() string { return "the broker refuses the definitions: " + r.Why() }

// Why is the reason on one line.
func (r Refusal) Why() string {
	return fmt.Sprintf("%.500s", strings.Join(strings.Fields(fmt.Sprint(r.Reason)), " "))
}

// transfer sends or fetches the definitions of one virtual host, or of all. It passes the bytes on
// as they are, because rabbit-hole's types lose policies and turn 1.0 into 1.
func transfer(ctx context.Context, node *cluster.Node, method, vhost string, file []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, waitLimit)
	defer cancel()
	address := url.URL{Scheme: "http", Host: node.ManagementAddr, Path: "/api/definitions"}
	request, err := http.NewRequestWithContext(ctx, method, address.JoinPath(vhost).String(), bytes.NewReader(file))
	if err != nil {
		return nil, err
	}
	request.SetBasicAuth(node.Cluster().Username, node.Cluster().Password)
	request.Header.Set("Content-Type", "application/json")
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return nil, fmt.Errorf("%s of definitions on %s: %w", method, node, err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	var refusal Refusal
	if response.StatusCode == http.StatusBadRequest && json.Unmarshal(answer, &refusal) == nil {
		return nil, refusal
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		return nil, fmt.Errorf("%s of definitions on %s: %s: %.500s", method, node, response.Status, answer)
	}
	return answer, err
}
