package harness

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/onsi/ginkgo/v2"

	"github.com/stoat-harness/stoat/harness/app"
	"github.com/stoat-harness/stoat/harness/system"
	"github.com/stoat-harness/stoat/harness/tap"
	"github.com/stoat-harness/stoat/harness/tap/recorder"
)

const (
	anyPort   = "127.0.0.1:0"
	driveName = "drive"
)

var notAFileName = regexp.MustCompile(`[^\w.]+`)

// Applications are a team's own programs in a scenario. Each has a tap that writes its history.
type Applications struct {
	run      *Run
	plan     app.Plan
	system   *system.System
	host     app.Host
	recorder *recorder.Recorder
	vhost    string

	members   []*member
	taps      []*tap.Tap
	processes []*app.Process
	stack     *app.Stack
	drive     *app.Drive

	hopeless *hopeless
	// settled is when the queues that they declared are old enough for a fault.
	settled time.Time
	outcome ApplicationOutcome
}

// member is one application: a command, a service, or whatever connects to the fixed address.
type member struct {
	name string
	taps []*tap.Tap
	logs []*app.Log
	// program is nil if stoat did not start it.
	program app.Program
	// expected says that the run proves nothing without it, and out that it is no longer waited for.
	expected, out bool
	// atStart is what it had done when all were first at work.
	atStart recorder.Activity
}

// hopeless is what a long wait has been wasted on, so that the next one is brief.
type hopeless struct {
	lazy, silent, away map[string]bool // by application
	tokens             bool
}

// ApplicationOption is a wish for Applications.
type ApplicationOption func(*Applications)

// Installed has the applications use a system that Install has loaded, in place of the scenario's virtual host.
func Installed(own *system.System) ApplicationOption { return func(a *Applications) { a.system = own } }

// Following spares a later scenario the long waits for applications that are known to stay away. earlier may be nil.
func Following(earlier *Applications) ApplicationOption {
	return func(a *Applications) {
		if earlier != nil {
			a.hopeless = earlier.hopeless
		}
	}
}

// Applications starts a team's programs, and waits until each has published or received a message.
// Queues that the scenario has declared so far become theirs. From then on each fault meets their
// traffic and a backlog, each heal waits for them, and Finish judges their messages, tokens and habits.
func (r *Run) Applications(plan app.Plan, options ...ApplicationOption) *Applications {
	ginkgo.GinkgoHelper()
	if r.apps != nil || !plan.Given() {
		r.must(errors.New("a scenario calls Applications once, with at least one application"))
	}
	plan.Patience = cmp.Or(plan.Patience, app.DefaultPatience)
	a := &Applications{run: r, plan: plan, hopeless: &hopeless{lazy: map[string]bool{}, silent: map[string]bool{}, away: map[string]bool{}}}
	for _, option := range options {
		option(a)
	}
	a.host = app.Host{Guard: r.suite.Engine.Guard, Secrets: &app.Secrets{}, Log: func(name string) io.Writer {
		return r.folder.log("app-" + strings.Trim(notAFileName.ReplaceAllString(name, "-"), "-"))
	}}
	a.host.Secrets.Add(r.cluster.Password)
	a.host.Secrets.AddVariables(os.Environ()...)
	for _, command := range append(slices.Clone(plan.Commands), plan.Drive) {
		a.host.Secrets.AddCommand(command)
	}
	if a.system != nil {
		a.host.Secrets.Add(a.system.Passwords()...)
	}
	r.apps = a
	ginkgo.DeferCleanup(a.close)
	r.do("starting the applications", a.start)
	r.do("waiting for the applications' first messages", a.awaitFirstMessages)
	if r.setup.OwnDisks {
		// A power cut is about messages, so their declarations must be on disk.
		r.do("syncing the disks", func(ctx context.Context) error {
			return errors.Join(sleepUntil(ctx, a.settled), r.cluster.SyncDisks(ctx))
		})
	}
	return a
}

// stop ends the load, the programs and their connections. It may be called again.
func (a *Applications) stop(ctx context.Context) (err error) {
	a.stopDrive()
	for _, m := range a.members {
		a.recorder.Killing(m.name)
	}
	var stopping sync.WaitGroup
	for _, process := range a.processes {
		stopping.Go(process.Stop)
	}
	if a.stack != nil {
		err = a.stack.Stop(ctx)
	}
	stopping.Wait()
	for _, endpoint := range a.taps {
		endpoint.Close()
	}
	return err
}

func (a *Applications) close() (err error) {
	if a.recorder == nil {
		return nil
	}
	bounded(func(ctx context.Context) { _ = a.stop(ctx) }) // removal ends what is left
	if a.stack != nil {
		err = a.stack.Remove()
	}
	a.recorder.Close()
	return err
}
