package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/onsi/ginkgo/v2"

	"github.com/stoat-harness/stoat/harness/app"
	"github.com/stoat-harness/stoat/harness/client"
	"github.com/stoat-harness/stoat/harness/system"
	"github.com/stoat-harness/stoat/harness/tap"
	"github.com/stoat-harness/stoat/harness/tap/recorder"
	"github.com/stoat-harness/stoat/harness/topology"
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

func (a *Applications) start(ctx context.Context) (err error) {
	var project *app.Project
	if a.plan.Compose != "" {
		if project, err = app.LoadProject(ctx, a.plan.Compose, a.plan.BrokerService); err != nil {
			return err
		}
	}
	config, err := a.prepareBroker(ctx, project)
	if err != nil {
		return err
	}
	if a.recorder, err = recorder.New(a.run.history, config); err != nil {
		return err
	}
	a.run.locked(func() { a.run.recording = a.recorder })
	if err := a.enrol(project); err != nil {
		return err
	}
	if project != nil {
		if err := a.startStack(ctx, project); err != nil {
			return err
		}
	}
	for i, command := range a.plan.Commands {
		m := a.members[i]
		a.processes = append(a.processes, a.host.Start(m.name, command, a.variables(m.taps[0])))
		m.program = a.processes[i]
	}
	return nil
}

// enrol gives each application its tap, with the commands first.
func (a *Applications) enrol(project *app.Project) error {
	var services []string
	if project != nil {
		services = project.Services()
	}
	taken := append([]string{driveName, "compose"}, services...)
	for _, command := range a.plan.Commands {
		name := app.NameOf(command)
		for n := 2; slices.Contains(taken, name); n++ {
			name = fmt.Sprint(app.NameOf(command), "-", n)
		}
		// With a fixed address to go to, it may never use its own.
		taken, a.members = append(taken, name), append(a.members, &member{name: name, expected: a.plan.Listen == 0 || len(a.plan.Commands) == 1})
	}
	for _, name := range services {
		a.members = append(a.members, &member{name: name, expected: project.NeedsBroker(name)})
	}
	for _, m := range a.members {
		if err := a.listen(m, anyPort); err != nil {
			return err
		}
	}
	if a.plan.Listen == 0 {
		return nil
	}
	a.run.step("the tap listens on " + a.plan.ListenAddr())
	if len(a.plan.Commands) == 1 {
		return a.listen(a.members[0], a.plan.ListenAddr())
	}
	fixed := &member{name: fmt.Sprint("port ", a.plan.Listen), expected: true}
	a.members = append(a.members, fixed)
	return a.listen(fixed, a.plan.ListenAddr())
}

// listen keeps connections on the first node until the first fault, so that it leads the queues that they declare.
func (a *Applications) listen(m *member, address string) error {
	log := a.host.NewLog(m.name + "-tap")
	endpoint, err := a.recorder.Listen(address, a.run.tapNodes(), log, recorder.Named(m.name))
	if err != nil {
		return err
	}
	endpoint.Pin(cmp.Or(a.run.pinned, a.run.cluster.Nodes[0].Name))
	m.taps, m.logs, a.taps = append(m.taps, endpoint), append(m.logs, log), append(a.taps, endpoint)
	return nil
}

func (a *Applications) startStack(ctx context.Context, project *app.Project) (err error) {
	gone := &member{name: "a container"}
	if err := a.listen(gone, anyPort); err != nil {
		return err
	}
	a.stack, err = a.host.Up(ctx, project, a.run.suite.Engine.Lodge(), a.run.cluster.Spec.Image.Name, func(service string) string {
		return cmp.Or(a.member(service), gone).taps[0].Addr().String()
	})
	for name, service := range a.stack.Services {
		a.member(name).program = service
	}
	for _, note := range a.stack.Notes {
		a.note("%s", note)
	}
	return err
}

func (a *Applications) startDrive() error {
	// What it publishes itself is judged too, but it is not waited for, cut or killed.
	own := &member{name: driveName}
	if err := a.listen(own, anyPort); err != nil {
		return err
	}
	a.drive = a.host.Drive(a.plan.Drive, a.variables(own.taps[0]))
	return nil
}

func (a *Applications) stopDrive() {
	if a.drive != nil {
		a.recorder.Killing(driveName)
		a.drive.Stop()
	}
}

func (a *Applications) member(name string) *member {
	if at := slices.IndexFunc(a.members, func(m *member) bool { return m.name == name }); at >= 0 {
		return a.members[at]
	}
	return nil
}

func (a *Applications) variables(endpoint *tap.Tap) []string {
	c, address := a.run.cluster, endpoint.Addr()
	broker := client.Broker{Host: address.IP.String(), Port: address.Port, Username: c.Username, Password: c.Password, VHost: a.vhost, Heartbeat: a.run.setup.heartbeat}
	return append(broker.Environment(), "AMQP_URL="+a.run.uri(address.String(), a.vhost))
}

// prepareBroker makes the login that programs with settings of their own expect, and says what the broker holds.
func (a *Applications) prepareBroker(ctx context.Context, project *app.Project) (recorder.Config, error) {
	r := a.run
	config := recorder.Config{Definitions: r.plan.definitions, Broker: r.brokerFacts(), KeepBodies: a.plan.Drive != ""}
	if a.vhost = r.vhost; a.system != nil {
		config.Definitions, config.Broker = a.system.Definitions, a.system.Broker(r.cluster.Version, len(r.cluster.Nodes))
		a.vhost = a.mainVhost(config.Definitions)
	} else if len(r.allClients()) > 0 {
		return config, errors.New("start the applications before stoat's own clients, and declare those clients' queues afterwards")
	} else {
		for _, q := range r.queues {
			q.complete = true // none of stoat's consumers reads it
		}
	}
	user, password, vhost := "guest", "guest", topology.DefaultVhost
	if project != nil {
		user, password, vhost = project.Login()
	}
	exported := slices.ContainsFunc(config.Definitions.Users, func(u topology.User) bool { return u.PasswordHash != nil })
	if exported || user == r.cluster.Username || project == nil && (a.system != nil || a.plan.Listen == 0) {
		return config, nil
	}
	vhosts := config.Definitions.AllVhosts()
	for _, name := range []string{topology.DefaultVhost, vhost} {
		if !slices.ContainsFunc(vhosts, func(v topology.Vhost) bool { return v.Name == name }) {
			vhosts = append(vhosts, topology.Vhost{Name: name})
		}
	}
	return config, r.Install(ctx, topology.Definitions{
		Vhosts: vhosts, Users: []topology.User{{Name: user, Password: &password}},
		Permissions: []topology.Permission{{User: user, Vhost: vhost, Configure: ".*", Write: ".*", Read: ".*"}},
	})
}

// mainVhost is the one with the most queues.
func (a *Applications) mainVhost(definitions topology.Definitions) string {
	queues := func(v topology.Vhost) int { return len(definitions.Only(v.Name).Queues) }
	all := definitions.AllVhosts()
	main := slices.MaxFunc(all, func(x, y topology.Vhost) int { return cmp.Compare(queues(x), queues(y)) }).Name
	if len(all) > 1 && len(a.plan.Commands) > 0 {
		a.note("AMQP_URL and RABBIT_VHOST name the virtual host %q", main)
	}
	return main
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
