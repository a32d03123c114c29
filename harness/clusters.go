package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/Masterminds/semver/v3"

	"github.com/stoat-harness/stoat/harness/cluster"
	"github.com/stoat-harness/stoat/harness/report"
)

// mostKept bounds the memory that failed clusters hold until `stoat down`.
const mostKept = 3

// openWorkshop gets what the run needs before its first scenario.
func (s *suite) openWorkshop(ctx context.Context) (closeWorkshop func() error, err error) {
	var versions []string
	if !s.Up && len(s.Images) == 0 && s.series == nil {
		versions = DefaultVersions()
	}
	if s.Bare {
		s.Workshop, err = prepareEngine(ctx, s.progress)
	} else if s.Workshop, err = Prepare(ctx, s.progress, versions...); err == nil {
		s.summary.Libraries = s.Runtimes.Libraries()
	}
	if err != nil {
		return nil, err
	}
	s.pool = cluster.NewPool(s.Engine)
	giveBack := func() {}
	if s.Up {
		giveBack, err = s.borrowCluster(ctx)
	} else if len(s.Images) > 0 {
		if s.image, err = s.Engine.ImageOf(ctx, s.Images[0]); err == nil {
			s.broker, err = s.Engine.VersionOf(ctx, s.image)
		}
	}
	if err != nil {
		return nil, errors.Join(err, s.Engine.Close())
	}
	return func() error {
		defer giveBack()
		var err error
		if s.used != nil && s.pool.Lent(s.used) {
			err = s.pool.Return(context.WithoutCancel(ctx), s.used)
		}
		return errors.Join(err, s.Engine.Close())
	}, nil
}

func (s *suite) borrowCluster(ctx context.Context) (giveBack func(), err error) {
	up, err := cluster.FindUp(s.Cache)
	if err == nil {
		giveBack, err = up.Borrow()
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUsage, err)
	}
	s.image = up.Spec.Image
	lent, err := s.Engine.Attach(ctx, up)
	if err == nil {
		s.broker, err = semver.NewVersion(up.Version)
	}
	if err == nil {
		err = s.pool.Lend(ctx, lent)
	}
	if err != nil {
		giveBack()
	}
	return giveBack, err
}

// clusterFor hands the last scenario's cluster back, and takes one for the current scenario.
func (s *suite) clusterFor(ctx context.Context, wishes *setup) (_ *cluster.Cluster, err error) {
	if used := s.used; used != nil {
		if s.used = nil; s.Fresh {
			used.Spoil()
		}
		if err := s.pool.Return(ctx, used); err != nil {
			return nil, err
		}
	}
	if wishes.Image = s.image; s.broker == nil {
		if wishes.Image, err = s.Engine.BrokerImage(ctx, wishes.version); err != nil {
			return nil, err
		}
	}
	useImage(s.current, wishes.Image)
	s.current.Nodes = wishes.Nodes
	return s.pool.Take(ctx, wishes.Spec)
}

func useImage(scenario *report.Scenario, image cluster.Image) {
	scenario.Image, scenario.Digest, scenario.StandIn = image.Name, image.Digest, image.StandIn
}

// keepCluster leaves a failed scenario's cluster up, with its virtual host.
func (s *suite) keepCluster(scenario *report.Scenario) {
	c := s.used
	if c == nil || s.pool.Lent(c) || !slices.Contains(c.UsedBy, scenario.Name) {
		return
	}
	others, err := cluster.KeptClusters(s.Cache)
	if len(others) >= mostKept {
		err = fmt.Errorf("%d clusters are up already, which `stoat down` removes", len(others))
	}
	var kept *cluster.Kept
	if err == nil {
		kept, err = c.Keep(scenario.Name)
	}
	if err != nil {
		fmt.Fprintln(s.progress, "the cluster is not kept:", err)
		return
	}
	s.used = nil
	scenario.Kept = fmt.Sprintf("http://%s, with the login in %s", kept.Nodes[0].ManagementAddr, kept.Credentials())
}
