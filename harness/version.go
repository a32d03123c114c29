package harness

import (
	"fmt"

	"github.com/Masterminds/semver/v3"
	"github.com/onsi/ginkgo/v2"

	"github.com/stoat-harness/stoat/harness/cluster"
)

// need is a range of broker versions outside which a scenario does not apply.
type need struct{ versions, why string }

// Mirroring picks RabbitMQ 3.13, the last series with classic mirrored queues. The default is 4.2.
func Mirroring(s *setup) {
	s.version = cluster.MirroredSeries
	s.needs = append(s.needs, need{"< 4.0.0", "needs RabbitMQ 3, the last with mirrored queues"})
}

// Version picks a RabbitMQ series, such as "4.1", or one release. The scenario applies to no other.
func Version(version string) Setup {
	return func(s *setup) {
		s.version = version
		s.needs = append(s.needs, need{version, "is about RabbitMQ " + version})
	}
}

// Since says that the scenario relies on something that came with a version, such as "4.0".
func Since(version string) Setup {
	return func(s *setup) {
		s.needs = append(s.needs, need{">= " + version, "needs RabbitMQ " + version + " or later"})
		if first, err := semver.NewVersion(version); err == nil && first.GreaterThan(semver.MustParse(cluster.QuorumSeries+".999")) {
			s.version = version
		}
	}
}

// whyNot says why a broker cannot serve a set-up, or is empty. A pre-release counts as its release.
func (s *setup) whyNot(broker *semver.Version) (string, error) {
	release := semver.New(broker.Major(), broker.Minor(), broker.Patch(), "", "")
	for _, need := range s.needs {
		allowed, err := semver.NewConstraint(need.versions)
		if err != nil {
			return "", fmt.Errorf("the scenario %s, which is no version: %w", need.why, err)
		}
		if !allowed.Check(release) {
			return fmt.Sprintf("it %s, and the image has %s", need.why, broker), nil
		}
	}
	return "", nil
}

// skipUnlessApplicable ends a scenario that the image of the whole run cannot serve.
func (r *Run) skipUnlessApplicable() {
	ginkgo.GinkgoHelper()
	s := r.suite
	if s.broker == nil {
		return
	}
	reason, err := r.setup.whyNot(s.broker)
	if err != nil {
		s.fail(err.Error())
	}
	if reason != "" && s.series != nil {
		s.fail(reason)
	}
	if reason != "" {
		r.result.Reason, r.result.Broker = reason, s.broker.String()
		s.setAside(r.result)
		ginkgo.Skip(reason)
	}
}
