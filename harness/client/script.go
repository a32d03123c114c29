package client

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// Script is the command that runs a short program in Node, Python or Ruby on the built-in clients'
// libraries. A Node program may name npm releases, such as "amqplib@0.10.5", to use in their place.
func (r *Runtimes) Script(ctx context.Context, language Language, source string, releases ...string) (*exec.Cmd, error) {
	switch {
	case language == Node:
		command := exec.CommandContext(ctx, "node", "-e", source)
		command.Dir = filepath.Join(r.dir, "publishers", "node")
		if len(releases) == 0 {
			return command, nil
		}
		command.Dir = filepath.Join(r.dir, "releases", url.PathEscape(strings.Join(releases, "+")))
		return command, installReleases(ctx, command.Dir, releases)
	case len(releases) > 0:
		return nil, fmt.Errorf("only a Node script can choose its libraries, and this one is in %s", language)
	case language == Python:
		return exec.CommandContext(ctx, r.installed.Python, "-E", "-u", "-c", source), nil
	case language == Ruby:
		return exec.CommandContext(ctx, "ruby", "-e", "$stdout.sync = true", "-e", source), FindRuby(ctx)
	}
	return nil, fmt.Errorf("a script is in Node, Python or Ruby, not %s", language)
}

func installReleases(ctx context.Context, dir string, releases []string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	lock := flock.New(dir + ".lock")
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return fmt.Errorf("waiting for %s: %w", lock.Path(), err)
	}
	defer lock.Close()
	if _, err := os.Stat(filepath.Join(dir, "node_modules", ".package-lock.json")); err == nil {
		return nil // npm writes it when the whole tree is in place
	}
	_, err := run(ctx, dir, append([]string{"npm", "install", "--prefix", dir, "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline", "--"}, releases...)...)
	return err
}
