//go:build broker

package crosscheck_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness/brokertest"
	"github.com/stoat-harness/stoat/harness/topology"
	"github.com/stoat-harness/stoat/harness/topology/crosscheck"
)

// manage calls the management API of the broker under test.
func manage(t *testing.T, broker brokertest.Broker, method, path string, body any) []byte {
	t.Helper()
	g := NewWithT(t)
	encoded, err := json.Marshal(body)
	g.Expect(err).NotTo(HaveOccurred())
	request, err := http.NewRequest(method, broker.Management.String()+"/api/"+path, bytes.NewReader(encoded))
	g.Expect(err).NotTo(HaveOccurred())
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	g.Expect(err).NotTo(HaveOccurred())
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body)
	g.Expect(response.StatusCode).To(BeNumerically("<", 300), "%s %s: %s", method, path, answer)
	return answer
}

func load(t *testing.T, broker brokertest.Broker, vhost string, definitions topology.Definitions) (amqpURL string) {
	definitions.Permissions = []topology.Permission{{User: broker.Login.Username, Vhost: vhost, Configure: ".*", Write: ".*", Read: ".*"}}
	manage(t, broker, http.MethodPost, "definitions", definitions)
	t.Cleanup(func() { manage(t, broker, http.MethodDelete, "vhosts/"+vhost, nil) })
	return broker.AMQP.JoinPath(vhost).String()
}

func TestTheBrokerRoutesAndExportsAsTheModelSays(t *testing.T) {
	broker := brokertest.Start(t)
	for seed := range uint64(40) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			g, vhost := NewWithT(t), fmt.Sprint("crosscheck-", seed)
			definitions, messages := topology.Random(seed, vhost, 200)
			result, err := crosscheck.Routing(t.Context(), load(t, broker, vhost, definitions), definitions, messages)
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(result.Copies).To(BeNumerically(">", 0))
			for _, mismatch := range result.Mismatches {
				t.Error(mismatch)
			}
			exported, err := topology.Parse(bytes.NewReader(manage(t, broker, http.MethodGet, "definitions", nil)))
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(topology.Diff(definitions, exported.Only(vhost))).To(BeEmpty())
		})
	}
}

func TestALostBindingIsAMismatch(t *testing.T) {
	builder := topology.In("lost").Queue("q", topology.Classic)
	url := load(t, brokertest.Start(t), "lost", builder.Definitions())
	result, err := crosscheck.Routing(t.Context(), url, builder.Bind("amq.fanout", "q", "").Definitions(),
		[]topology.Message{{Vhost: "lost", Exchange: "amq.fanout"}})
	if err != nil || len(result.Mismatches) != 1 {
		t.Fatalf("got %+v, %v", result, err)
	}
}
