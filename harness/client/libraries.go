package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/stoat-harness/stoat/harness/apt"
)

// systemPython is the interpreter that a distribution's packages are for. The python3 on the PATH
// may be another.
const systemPython = "/usr/bin/python3"

// These print the name, the version and a file of each library, and fail if one does not load.
const (
	nodeProbe = `console.log(JSON.stringify(["amqplib", "express"].map((name) => {
	require(name);
	return [name, require("./node_modules/" + name + "/package.json").version, require.resolve(name)];
})))`
	pythonProbe = `import importlib, importlib.metadata as m, json
print(json.dumps([[name, m.version(name), importlib.import_module(name).__file__] for name in ("pika", "flask")]))`
)

func (r *Runtimes) installNode(ctx context.Context, progress io.Writer) error {
	dir := filepath.Join(r.dir, "publishers", "node")
	fmt.Fprintln(progress, "Getting the Node clients' libraries")
	if _, err := run(ctx, dir, "npm", "ci", "--engine-strict", "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline"); err != nil {
		return err
	}
	return r.probe(ctx, dir, "node", "-e", nodeProbe)
}

func (r *Runtimes) installPython(ctx context.Context, progress io.Writer) error {
	fmt.Fprintln(progress, "Getting the Python clients' libraries")
	venv := filepath.Join(r.dir, "venv")
	r.installed.Python = filepath.Join(venv, "bin", "python")
	_, pipErr := run(ctx, r.dir, "python3", "-m", "venv", venv)
	if pipErr == nil {
		// Without retries, an index that is out of reach shows in seconds.
		_, pipErr = run(ctx, r.dir, r.installed.Python, "-m", "pip", "install", "--quiet", "--no-input", "--retries=0", "--timeout=5",
			"--requirement", filepath.Join("publishers", "python", "requirements.txt"))
	}
	probe := func() error { return r.probe(ctx, r.dir, r.installed.Python, "-E", "-c", pythonProbe) }
	if pipErr == nil {
		return probe()
	}
	if ctx.Err() != nil {
		return pipErr
	}

	fmt.Fprintln(progress, "pip could not get them: using the distribution's pika and Flask")
	r.installed.Python = systemPython
	if err := os.RemoveAll(venv); err != nil {
		return err
	}
	if probe() == nil {
		return nil
	}
	if err := apt.Install(ctx, progress, "python3-pika", "python3-flask"); err != nil {
		return fmt.Errorf("the Python clients need pika and Flask: %w\n\nBefore that, %w", err, pipErr)
	}
	return probe()
}

// FindRuby says why the Ruby clients cannot run here, or returns nil.
func FindRuby(ctx context.Context) error {
	if _, err := run(ctx, "", "ruby", "-e", `require "bunny"`); err != nil {
		return errors.New("ruby is missing or cannot load bunny; on Debian or Ubuntu run: sudo apt-get install ruby-bunny ruby-webrick")
	}
	return nil
}

// probe runs one of the probes and keeps what it found.
func (r *Runtimes) probe(ctx context.Context, dir string, line ...string) error {
	printed, err := run(ctx, dir, line...)
	if err != nil {
		return err
	}
	var libraries [][3]string
	if err := json.Unmarshal(printed, &libraries); err != nil {
		return fmt.Errorf("%s listed its libraries as %.200q: %w", line[0], printed, err)
	}
	for _, library := range libraries {
		r.installed.Libraries[library[0]] = library[1]
		r.installed.Files = append(r.installed.Files, library[2])
	}
	return nil
}

// run returns a command's stdout. Its error keeps the command and the end of what it said.
func run(ctx context.Context, dir string, line ...string) ([]byte, error) {
	var stdout bytes.Buffer
	var said output
	command := exec.CommandContext(ctx, line[0], line[1:]...)
	command.Dir, command.Stdout, command.Stderr, command.WaitDelay = dir, io.MultiWriter(&stdout, &said), &said, time.Second
	if err := command.Run(); err != nil {
		return nil, fmt.Errorf("`%s` failed: %w%s", strings.Join(line, " "), err, said.tail())
	}
	return stdout.Bytes(), nil
}
