package verify

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	rabbithole "github.com/michaelklishin/rabbit-hole/v3"

	"github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/cluster"
	"github.com/stoat-harness/stoat/harness/report"
	"github.com/stoat-harness/stoat/harness/topology"
)

// checkUpgrade refuses two series that make no upgrade. Images are compared once they have booted.
func (v *verification) checkUpgrade() error {
	if !cluster.IsVersion(v.UpgradeTo) || v.Image != "" && !cluster.IsVersion(v.Image) {
		return nil
	}
	from := v.system.Series
	before, oldErr := semver.NewVersion(from)
	after, newErr := semver.NewVersion(v.UpgradeTo)
	if err := errors.Join(oldErr, newErr); err != nil {
		return fmt.Errorf("an upgrade from %s to %s: %w", from, v.UpgradeTo, err)
	}
	if v.UpgradeTo == from || !strings.HasPrefix(from, v.UpgradeTo+".") && after.LessThan(before) {
		return fmt.Errorf("--upgrade-to %s is not newer than %s, which the run starts on; --image picks another", v.UpgradeTo, from)
	}
	return nil
}

// surveyUpgrade offers the definitions to one node of the new version.
func (t *trial) surveyUpgrade() {
	t.Run.Do("offering the definitions to the new version", func(ctx context.Context) (err error) {
		old := t.Run.Cluster()
		engine, spec := old.Engine(), old.Spec
		spec.Nodes = 1
		if spec.Image, err = engine.ImageOf(ctx, t.UpgradeTo); err != nil {
			return err
		}
		scout, err := engine.Boot(ctx, spec)
		if err != nil {
			return fmt.Errorf("the new version does not start with this configuration: %w", err)
		}
		defer func() { err = errors.Join(err, scout.Remove(context.WithoutCancel(ctx))) }()
		before, oldErr := semver.NewVersion(old.Version)
		after, newErr := semver.NewVersion(scout.Version)
		if err := errors.Join(oldErr, newErr); err != nil {
			return err
		}
		if !after.GreaterThan(before) {
			t.obstacle = fmt.Errorf("%w: --upgrade-to is RabbitMQ %s, which is not newer than %s", harness.ErrUsage, after, before)
			return t.obstacle
		}
		t.endsMirroring = before.Major() < 4 && after.Major() >= 4
		return t.offerEach(ctx, scout)
	})
}

// offerEach loads the entries one by one, since an import stops at the first that is refused.
func (t *trial) offerEach(ctx context.Context, scout *cluster.Cluster) (err error) {
	d := t.System.Definitions
	offer := func(kind, vhost, name, advice string, part topology.Definitions) {
		if err != nil {
			return
		}
		part.Vhosts = slices.DeleteFunc(d.AllVhosts(), func(v topology.Vhost) bool { return v.Name != vhost })
		err = harness.Import(ctx, scout.Nodes[0], part)
		if refusal, refused := errors.AsType[harness.Refusal](err); refused {
			subject := fmt.Sprintf("%s %q in %q", kind, name, vhost)
			t.refused = append(t.refused, report.Finding{Severity: "error", Subject: subject, Text: fmt.Sprintf("RabbitMQ %s refuses it: %s", scout.Version, refusal.Why()), Advice: advice})
			t.Run.Expect(fmt.Sprintf("RabbitMQ %s takes the %s", scout.Version, subject), false, refusal.Why())
			err = nil
		}
	}
	const onPolicy, onDeclaration = "take out what it refuses before the upgrade", "change the declaration, also in the applications, before the upgrade"
	for _, p := range d.Policies {
		offer("policy", p.Vhost, p.Name, onPolicy, topology.Definitions{Policies: []topology.Policy{p}})
	}
	for _, p := range d.Parameters {
		offer(p.Component, p.Vhost, p.Name, onPolicy, topology.Definitions{Parameters: []topology.Parameter{p}})
	}
	for _, e := range d.Exchanges {
		offer("exchange", e.Vhost, e.Name, onDeclaration, topology.Definitions{Exchanges: []topology.Exchange{e}})
	}
	for _, q := range d.Queues {
		offer("queue", q.Vhost, q.Name, onDeclaration, topology.Definitions{Queues: []topology.Queue{q}})
	}
	if err == nil && len(t.refused) == 0 {
		t.Run.Note(fmt.Sprintf("RabbitMQ %s takes all %d policies, %d exchanges and %d queues", scout.Version, len(d.Policies), len(d.Exchanges), len(d.Queues)))
	}
	return err
}

// endMirroring does what an operator must before going to 4.x: it takes the ha- keys out of every policy.
func (t *trial) endMirroring(ctx context.Context) error {
	held, err := harness.Export(ctx, t.Victim)
	if err != nil {
		return err
	}
	strip := func(p topology.Policy, remove func(*rabbithole.Client, string, string) (*http.Response, error)) {
		keys := len(p.Definition)
		maps.DeleteFunc(p.Definition, func(key string, _ any) bool { return strings.HasPrefix(key, "ha-") })
		if len(p.Definition) < keys {
			t.Run.Note(fmt.Sprintf("the policy %q in %q loses its ha- keys before the upgrade", p.Name, p.Vhost))
		}
		if len(p.Definition) == 0 && err == nil {
			err = t.Victim.Manage(ctx, "removing the policy "+p.Name, func(api *rabbithole.Client) (*http.Response, error) { return remove(api, p.Vhost, p.Name) })
		}
	}
	for _, p := range held.Policies {
		strip(p, (*rabbithole.Client).DeletePolicy)
	}
	for _, p := range held.OperatorPolicies() {
		strip(p, (*rabbithole.Client).DeleteOperatorPolicy)
	}
	if held.DropEmptyPolicies(); err != nil {
		return err
	}
	return harness.Import(ctx, t.Victim, topology.Definitions{Policies: held.Policies, Parameters: held.Parameters})
}
