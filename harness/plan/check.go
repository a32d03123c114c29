package plan

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/cluster"
	"github.com/stoat-harness/stoat/harness/fault"
	"github.com/stoat-harness/stoat/harness/suggest"
)

// The limits of a plan.
const (
	MaxFaults    = 50
	maxClients   = 6
	minBodyBytes = 64
	maxBodyBytes = 64 << 10
	maxPrefetch  = 1000
	maxNameBytes = 200
)

// Languages lists those that a plan's clients may be in.
func Languages() []string { return []string{"go", "node", "python"} }

// Check refuses a plan that cannot run, or whose faults go beyond what its set-up promises.
func (p Plan) Check() error {
	if err := cmp.Or(p.checkSetUp(), between("the number of faults", len(p.Faults), 1, MaxFaults)); err != nil {
		return err
	}
	if err := cmp.Or(p.checkClients("publisher", p.Publishers), p.checkClients("consumer", p.Consumers)); err != nil {
		return err
	}
	for index, f := range p.Faults {
		if err := p.checkWords(f); err != nil {
			return fmt.Errorf("fault %d: %w", index+1, err)
		}
	}
	return p.checkFaults()
}

func (p Plan) checkSetUp() error {
	err := cmp.Or(
		p.checkBroker(),
		oneOf("queue", p.Queue, Classic, Mirrored, Quorum, Stream),
		oneOf("flaw", cmp.Or(p.Unsafe, Transient), Flaws()...),
		oneOf("check", cmp.Or(p.Violates, check.NoLoss), check.Names()...),
		between("body_bytes", p.BodyBytes, minBodyBytes, maxBodyBytes),
		between("prefetch", p.Prefetch, 1, maxPrefetch),
	)
	switch {
	case err != nil:
		return err
	case len(p.Name) > maxNameBytes || strings.ContainsFunc(p.Name, unicode.IsControl):
		return fmt.Errorf("the name must be at most %d bytes, without control characters", maxNameBytes)
	case p.Nodes != 1 && p.Nodes != 3:
		return fmt.Errorf("nodes is %d; it must be 1 or 3", p.Nodes)
	case p.Queue == Mirrored && (!p.Before("4.0") || p.Nodes == 1):
		return errors.New("a mirrored queue needs three nodes of RabbitMQ 3.13")
	case p.Queue == Classic && p.Nodes > 1:
		return errors.New("a classic queue lives on one node: write \"nodes\": 1")
	case p.Unsafe != "" && p.Queue != Classic:
		return errors.New("the set-ups that are unsafe on purpose have a classic queue")
	}
	return nil
}

func (p Plan) checkBroker() error {
	if !regexp.MustCompile(`^[1-9]\d?\.(0|[1-9]\d?)(\.(0|[1-9]\d?))?$`).MatchString(p.Broker) {
		return fmt.Errorf("the broker is %.40q; it must be a series or a release, such as \"4.2\" or \"3.13.7\"", p.Broker)
	}
	if p.Before("3.13") {
		return fmt.Errorf("the broker is %s; plans know the promises of RabbitMQ 3.13 and later", p.Broker)
	}
	return nil
}

func (p Plan) checkClients(role string, clients []Client) error {
	for index, c := range clients {
		if err := cmp.Or(oneOf("language", c.Language, Languages()...), oneOf("node", c.Via, cluster.NodeNames()[:p.Nodes]...)); err != nil {
			return fmt.Errorf("%s %d: %w", role, index+1, err)
		}
	}
	return between("the number of "+role+"s", len(clients), 1, maxClients)
}

func (p Plan) checkWords(f Fault) error {
	var names []string
	for _, kind := range fault.Kinds() {
		names = append(names, kind.Name)
	}
	if err := cmp.Or(oneOf("fault", f.Name, names...), oneOf("moment", f.When, moments()...)); err != nil {
		return err
	}
	switch kind := f.Kind(); {
	case kind.Has(fault.NeedsPeers) && p.Nodes == 1, slices.Contains(targets(kind, p.Nodes), f.On):
		return nil
	case !kind.Takes(fault.TheNodes):
		return fmt.Errorf(`%s aims at no node: leave out "on"`, f.Name)
	default:
		return fmt.Errorf(`"on" is %.40q; here %s needs one of %q`, f.On, f.Name, targets(kind, p.Nodes))
	}
}

func oneOf[Word ~string](what string, given Word, known ...Word) error {
	if slices.Contains(known, given) {
		return nil
	}
	var words []string
	for _, word := range known {
		words = append(words, string(word))
	}
	if given == "" {
		return fmt.Errorf("no %s is given; the %ss are: %s", what, what, strings.Join(words, ", "))
	}
	return suggest.Unknown(what, fmt.Sprintf("%.80s", given), words)
}

func between(what string, given, least, most int) error {
	if given < least || given > most {
		return fmt.Errorf("%s is %d; it must be %d to %d", what, given, least, most)
	}
	return nil
}
