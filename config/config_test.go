package config

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"
)

func TestOnlyNodesThatImportAreLeftWithoutTheirClustersSize(t *testing.T) {
	g := NewWithT(t)
	broker := Broker{Username: "u", Password: "p", Peers: []string{"rabbit@a", "rabbit@b"}}
	g.Expect(broker.Conf()).To(And(ContainSubstring("\ncluster_formation.target_cluster_size_hint = 2\n"), Not(ContainSubstring("load_definitions"))))

	broker.Imports = true
	g.Expect(broker.Conf()).To(And(ContainSubstring("\nload_definitions = "), Not(ContainSubstring("size_hint"))))
	var login struct {
		Users []struct{ Name, Password string }
	}
	g.Expect(json.Unmarshal([]byte(broker.Login()), &login)).To(Succeed())
	g.Expect(login.Users).To(ConsistOf(And(HaveField("Name", "u"), HaveField("Password", "p"))))
}
