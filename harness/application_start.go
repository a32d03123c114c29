package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/stoat-harness/stoat/harness/app"
	"github.com/stoat-harness/stoat/harness/client"
	"github.com/stoat-harness/stoat/harness/tap"
	"github.com/stoat-harness/stoat/harness/tap/recorder"
	"github.com/stoat-harness/stoat/harness/topology"
)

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
	fixed := &member{name: a.fixedName(), expected: true}
	a.members = append(a.members, fixed)
	return a.listen(fixed, a.plan.ListenAddr())
}

func (a *Applications) fixedName() string { return fmt.Sprint("port ", a.plan.Listen) }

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
