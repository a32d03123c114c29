package fault

import (
	"reflect"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness/cluster"
)

// Constructors are called by reflection, so the compiler does not check a row.
func TestEachRowHasANameOfItsOwnAndFitsItsConstructor(t *testing.T) {
	g, seen, kinds := NewWithT(t), map[string]bool{}, Kinds()
	for _, kind := range kinds {
		g.Expect(seen).NotTo(HaveKey(kind.Name))
		seen[kind.Name] = true
	}
	for _, entry := range Catalogue() {
		g.Expect(entry.kind.Takes(ThePublisher) || entry.kind.Takes(TheConsumer)).To(BeFalse(), "`stoat fault` has no client for %s", entry.Name)
		kinds = append(kinds, entry.kind)
	}
	var client struct{ Client }
	for _, kind := range kinds {
		aim := Aim{make([]*cluster.Node, 1), namedQueue("orders"), client, client}
		if kind.Has(MayTakeAll | TakesAll) {
			aim.Nodes = make([]*cluster.Node, 3)
		}
		// The real one may look at the cluster.
		kind.Constructor = reflect.MakeFunc(reflect.TypeOf(kind.Constructor), func([]reflect.Value) []reflect.Value {
			return []reflect.Value{reflect.ValueOf(Fault{})}
		}).Interface()
		g.Expect(func() { kind.At(aim) }).NotTo(Panic(), kind.Name)
	}
}

func TestTheCommandTakesItsArgumentsFromTheTable(t *testing.T) {
	g, nodes := NewWithT(t), cluster.NodeNames()
	g.Expect(Lookup("KILL", nodes, nodes)).To(HaveField("Takes", "NODE..."))
	g.Expect(Lookup("transfer-leader", []string{"orders", "rabbit"}, nodes)).To(HaveField("Takes", "QUEUE NODE"))
	_, err := Lookup("blip", nodes, nodes)
	g.Expect(err).To(MatchError("write: stoat fault blip NODE"))
	g.Expect(Lookup("kill-consumer", nil, nodes)).Error().To(HaveOccurred(), "only a plan has clients of its own")

	delay, err := Lookup("delay-clients", nil, nodes)
	g.Expect(delay.kind.Arguments, err).To(HaveExactElements(HaveField("Value", 200*time.Millisecond), HaveField("Value", time.Duration(0))))
}
