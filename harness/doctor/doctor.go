// Package doctor says what a machine lacks to run scenarios, and how to get it. It changes nothing.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/dustin/go-humanize"

	"github.com/stoat-harness/stoat/harness/cluster"
)

// State is how a finding bears on a run.
type State string

// The states. Only Missing keeps scenarios from running.
const (
	OK      State = "ok"
	Warning State = "warning"
	Missing State = "missing"
)

// enoughMemory holds the pool's four warm clusters. An engine that was given 4 GB reports a little less.
const enoughMemory = 3500 << 20

// getNode names no package, since the distributions' own are too old.
const getNode = "install Node.js 26 or later, as https://nodejs.org/en/download shows"

// Finding is one thing that was looked at.
type Finding struct {
	Name   string `json:"name"`
	State  State  `json:"state"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitzero"`
}

// Examine looks at the programs, the cache folder, the Docker engine and the images of the given broker versions.
func Examine(ctx context.Context, cacheDir string, versions []string) []Finding {
	findings := []Finding{
		program(ctx, "node", "26", getNode, "node"),
		program(ctx, "npm", "7", getNode, "node"),
		program(ctx, "python3", "3.9", "sudo apt-get install python3 python3-venv", "python"),
		cache(cacheDir),
	}
	engine, err := cluster.Reach(ctx, cacheDir)
	if err != nil {
		detail, fix, _ := strings.Cut(err.Error(), "\n")
		return append(findings, Finding{"docker", Missing, detail, fix})
	}
	defer engine.Close()
	findings = append(findings, machine(ctx, engine))
	for _, version := range versions {
		findings = append(findings, image(ctx, engine, version))
	}
	if kept, err := cluster.KeptClusters(cacheDir); err != nil {
		findings = append(findings, Finding{"clusters", Warning, err.Error(), ""})
	} else if len(kept) > 0 {
		findings = append(findings, Finding{"clusters", Warning, fmt.Sprint(len(kept), " left up, taking memory and CPU"), "stoat down"})
	}
	return findings
}

var versionNumber = regexp.MustCompile(`\d+\.\d+(\.\d+)?`)

func program(ctx context.Context, name, least, onLinux, homebrew string) Finding {
	missing := Finding{Name: name, State: Missing, Fix: onLinux}
	if runtime.GOOS == "darwin" {
		missing.Fix = "brew install " + homebrew
	}
	printed, err := exec.CommandContext(ctx, name, "--version").Output()
	version, parseErr := semver.NewVersion(versionNumber.FindString(string(printed)))
	switch {
	case errors.Is(err, exec.ErrNotFound):
		missing.Detail = "it is not on the PATH"
	case err != nil || parseErr != nil:
		missing.Detail = fmt.Sprintf("`%s --version` printed %.80q: %v", name, printed, errors.Join(err, parseErr))
	case version.LessThan(semver.MustParse(least)):
		missing.Detail = fmt.Sprintf("it is %s, and the clients need %s or later", version, least)
	default:
		return Finding{Name: name, State: OK, Detail: version.String()}
	}
	return missing
}

func cache(dir string) Finding {
	err := os.MkdirAll(dir, 0o755)
	var probe string
	if err == nil {
		probe, err = os.MkdirTemp(dir, "probe")
	}
	if err != nil {
		return Finding{"cache", Missing, err.Error(), "make " + dir + " a folder that you may write to"}
	}
	_ = os.Remove(probe)
	return Finding{Name: "cache", State: OK, Detail: dir}
}

func machine(ctx context.Context, engine *cluster.Engine) Finding {
	has, err := engine.Machine(ctx)
	if err != nil {
		return Finding{"docker", Missing, err.Error(), "see what `docker info` says"}
	}
	finding := Finding{Name: "docker", State: OK, Detail: fmt.Sprintf("%s, with %d cores and %s", has.Version, has.CPUs, humanize.IBytes(uint64(has.Memory)))}
	if has.CPUs < 2 || has.Memory < enoughMemory {
		finding.State, finding.Fix = Warning, "give the engine 2 cores and 4 GB, or brokers may be slow or be killed"
	}
	return finding
}

func image(ctx context.Context, engine *cluster.Engine, version string) Finding {
	name := "RabbitMQ " + version
	found, err := engine.PresentBrokerImage(ctx, version)
	switch {
	case err != nil:
		return Finding{name, Missing, err.Error(), ""}
	case found.Name == "":
		return Finding{name, Warning, "there is no image yet; the first run gets it", "stoat setup"}
	case found.StandIn:
		return Finding{name, Warning, found.Name + " is a stand-in for the official image", "STOAT_IMAGES=registry stoat setup"}
	}
	return Finding{Name: name, State: OK, Detail: found.Name}
}
