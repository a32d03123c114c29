// Package system turns a team's own definitions and rabbitmq.conf into what a test cluster may
// load: nothing that names a host or a path, and a note on each thing that was changed.
package system

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/stoat-harness/stoat/harness/cluster"
	"github.com/stoat-harness/stoat/harness/lint"
	"github.com/stoat-harness/stoat/harness/rabbitconf"
	"github.com/stoat-harness/stoat/harness/topology"
)

// Files are a team's files. Either may be left out.
type Files struct {
	Definitions, Conf string
	// AsQuorum turns the queues that a policy mirrors into quorum queues.
	AsQuorum bool
}

// System is a team's broker, ready to load. Its definitions hold password hashes, so they belong in no log.
type System struct {
	// Definitions keep their virtual hosts, users and permissions.
	Definitions topology.Definitions
	// Conf has the lines of rabbitmq.conf that bear on messages.
	Conf    []string
	Plugins []string
	// Series is the RabbitMQ series to try it on, such as "3.13".
	Series string
	// Notes say what was replaced or left out.
	Notes []string
	// Findings are what `stoat lint` says of the files.
	Findings []lint.Finding

	conf rabbitconf.File
}

// Load reads the files, with $(VARIABLES) from the environment. An error names a defect and its place.
func Load(files Files) (*System, error) {
	s := &System{}
	if files.Conf != "" {
		if err := s.readConf(files.Conf); err != nil {
			return nil, err
		}
	}
	if files.Definitions != "" {
		if err := s.readDefinitions(files.Definitions); err != nil {
			return nil, err
		}
	}
	s.chooseSeries()
	if err := errors.Join(s.adoptDefaults(), s.checkUsers(files.Definitions)); err != nil {
		return nil, err
	}
	s.leaveOutLinks()
	s.provideExchangeTypes()
	s.placeLeaders()
	if files.AsQuorum {
		return s, s.convertToQuorum()
	}
	return s, nil
}

func (s *System) readDefinitions(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	var found []lint.Finding
	if s.Definitions, err = topology.Parse(file); err == nil {
		s.leaveOutBrokersOwn()
		found, err = lint.Definitions(path, s.Definitions, lint.DefaultQueueType(s.conf))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	s.Findings = append(s.Findings, found...)
	return Defects(path+" has defects that keep it from loading as it is written", found, lint.InvalidPolicy, lint.DanglingBinding)
}

// Defects is an error that lists the findings of some rules, or nil if there are none.
func Defects(heading string, findings []lint.Finding, rules ...lint.Rule) error {
	var lines strings.Builder
	for _, f := range findings {
		if slices.Contains(rules, f.Rule) {
			fmt.Fprintf(&lines, "\n%s: %s\n    fix: %s", f.Where, f.Message, f.Fix)
		}
	}
	if lines.Len() == 0 {
		return nil
	}
	return errors.New(heading + ":" + lines.String())
}

// chooseSeries takes the nearest of the series that stoat is tested on, unless the export is newer than all.
func (s *System) chooseSeries() {
	version := s.Definitions.Version
	parts := strings.SplitN(version, ".", 3)
	named := strings.Join(parts[:min(len(parts), 2)], ".")
	switch major := s.Definitions.Major(); {
	case major == 0 && s.mirrors(), major > 0 && major < 4:
		s.Series = cluster.MirroredSeries
	case named == "4.0":
		s.Series = "4.1"
	case major >= 4 && cluster.IsVersion(named):
		s.Series = named
	default:
		s.Series = cluster.QuorumSeries
	}
}

func (s *System) mirrors() bool {
	return slices.ContainsFunc(s.Findings, func(f lint.Finding) bool { return f.Rule == lint.MirroringRemoved })
}

// Broker is what the queues' settings depend on, on a cluster of some version and size.
func (s *System) Broker(version string, nodes int) topology.Broker {
	return topology.Broker{Major: topology.Definitions{Version: version}.Major(), Nodes: nodes, DefaultQueueType: lint.DefaultQueueType(s.conf)}
}

// Setting is the value of a key of rabbitmq.conf, or "". Ask only for keys that hold no secret.
func (s *System) Setting(key string) string {
	setting, _ := s.conf.Lookup(key)
	return setting.Value
}

// Passwords are those that the files give in the clear. RabbitMQ's own default is no secret.
func (s *System) Passwords() (all []string) {
	for _, user := range s.Definitions.Users {
		if user.Password != nil && *user.Password != "guest" {
			all = append(all, *user.Password)
		}
	}
	return all
}

func (s *System) note(format string, args ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
}

func (s *System) needPlugin(name string) {
	if !slices.Contains(s.Plugins, name) {
		s.Plugins = append(s.Plugins, name)
	}
}
