package plan_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness/plan"
)

// planOf takes faults as "name/on/when".
func planOf(broker string, queue plan.Queue, nodes int, faults ...string) plan.Plan {
	client := plan.Client{Language: "go", Via: "rabbit"}
	p := plan.Plan{
		Format: 1, Broker: broker, Queue: queue, Nodes: nodes, ShortTicks: true, OwnDisks: true, BodyBytes: 64, Prefetch: 1,
		Publishers: []plan.Client{client, client}, Consumers: []plan.Client{client},
	}
	for _, f := range faults {
		words := strings.Split(f, "/")
		p.Faults = append(p.Faults, plan.Fault{Name: words[0], On: plan.Target(words[1]), When: plan.Moment(words[2])})
	}
	return p
}

func TestAPlanStaysWithinWhatItsSetUpPromises(t *testing.T) {
	for why, p := range map[string]plan.Plan{
		"destroys the only disk":    planOf("4.2", plan.Classic, 1, "wipe/leader/calm"),
		"only a quorum queue syncs": planOf("4.2", plan.Stream, 3, "power-cut/all/calm"),
		"a majority of the disks":   planOf("4.2", plan.Quorum, 3, "wipe/leader/calm", "wipe/follower-1/resync"),
		"needs a whole cluster":     planOf("4.2", plan.Quorum, 3, "wipe/leader/calm", "wipe/follower-1/overlap"),
		"only one node may be away": planOf("3.13", plan.Mirrored, 3, "kill/leader/calm", "kill/follower-1/election"),
		"could be promoted":         planOf("3.13", plan.Mirrored, 3, "partition-apart/all/calm", "kill/leader/resync"),
		"split Mnesia":              planOf("4.1", plan.Quorum, 3, "pause/leader/calm"),
		"reverse order":             planOf("3.13", plan.Mirrored, 3, "kill/all/calm"),
		"only while messages flow":  planOf("4.2", plan.Quorum, 3, "memory-alarm/leader/calm", "cut-mid-body//overlap"),
		"needs a connection":        planOf("4.2", plan.Quorum, 1, "kill/leader/calm", "reset-clients//overlap"),
		"both aim at one node":      planOf("4.2", plan.Quorum, 3, "disk-alarm/leader/calm", "kill/leader/overlap"),
		"causes no election":        planOf("4.2", plan.Quorum, 3, "kill/follower-1/calm", "kill/leader/election"),
		"stranded the consumer":     planOf("4.2", plan.Quorum, 3, "reset-links/leader/calm", "cut-before-ack//calm"),
		"only as a wish":            planOf("3.13", plan.Stream, 3, "transfer-leader/follower-1/calm"),
		"leaves files unsynced":     planOf("4.2", plan.Quorum, 3, "kill/leader/calm", "power-cut/all/calm"),
	} {
		NewWithT(t).Expect(p.Check()).To(MatchError(ContainSubstring(why)))
	}
	lone := planOf("4.2", plan.Classic, 1, "wipe/leader/calm")
	lone.Unsafe = plan.LoneDisk
	NewWithT(t).Expect(lone.Check()).To(Succeed())
}

func TestKeepingSomeFaultsMendsTheirMoments(t *testing.T) {
	g := NewWithT(t)
	p := planOf("4.2", plan.Quorum, 3, "kill/leader/declare", "kill/follower-1/election", "reset-clients//resync", "drain/leader/calm")
	g.Expect(p.Check()).To(Succeed())
	g.Expect(p.Keeping([]int{1, 3})).To(Equal(planOf("4.2", plan.Quorum, 3, "kill/follower-1/declare", "drain/leader/calm")))
	g.Expect(p.Keeping([]int{2})).To(Equal(planOf("4.2", plan.Quorum, 3, "reset-clients//calm")))
	g.Expect(p.Keeping([]int{2, 0})).To(Equal(planOf("4.2", plan.Quorum, 3, "kill/leader/declare", "reset-clients//resync")))
}
