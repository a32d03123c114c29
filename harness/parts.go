package harness

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/stoat-harness/stoat/harness/lineup"
	"github.com/stoat-harness/stoat/harness/report"
)

// partVariable makes a program that calls RunSuite run one part of its parent's run. The orders are on its standard input.
const partVariable = "STOAT_PART"

// part is what one process runs: Ginkgo runs a suite only once in each.
type part struct {
	Options
	title, folder string
	// Number is which repeat it is, or 0 without repeats.
	Number int
	chosen []lineup.Scenario
}

// parts has one for each repeat, image and process.
func (s *suite) parts(chosen []lineup.Scenario) (parts []part) {
	shares := lineup.Split(chosen, max(s.Procs, 1))
	for repeat := 1; repeat <= max(s.Repeat, 1); repeat++ {
		for image := range max(len(s.Images), 1) {
			for _, share := range shares {
				p := part{Options: s.Options, folder: fmt.Sprint("part-", len(parts)+1), chosen: share}
				p.Labels, p.Names, p.Shard, p.Repeat, p.Procs, p.Out = "all", lineup.Names(share), "", 1, 1, filepath.Join(s.Out, p.folder)
				p.title = p.folder
				if len(s.Images) > 0 {
					p.Images, p.title = s.Images[image:image+1], p.title+", on "+s.Images[image]
				}
				if s.Repeat > 1 {
					p.Number, p.title = repeat, fmt.Sprintf("%s, repeat %d of %d", p.title, repeat, s.Repeat)
				}
				parts = append(parts, p)
			}
		}
	}
	return parts
}

// runParts runs each part in a child process, and gathers their results.
func (s *suite) runParts(ctx context.Context, parts []part) error {
	for _, p := range parts {
		// Until its process writes one, each part has a summary that cannot pass.
		unrun := report.Summary{Reason: "it did not run", Scenarios: p.planned(p.chosen, p.Number)}
		if err := errors.Join(os.MkdirAll(p.Out, 0o755), unrun.Save(p.Out)); err != nil {
			return err
		}
	}
	_ = s.gather(parts) // none has run
	if err := s.save(); err != nil {
		return err
	}
	var children errgroup.Group
	children.SetLimit(max(s.Procs, 1))
	for _, p := range parts {
		children.Go(func() error { return s.runChild(ctx, p) })
	}
	err := errors.Join(children.Wait(), s.gather(parts))
	if ctx.Err() != nil {
		return errInterrupted
	}
	return err
}

// gather puts the parts' results in the summary. Its error says why some did not finish.
func (s *suite) gather(parts []part) error {
	var dirs []string
	for _, p := range parts {
		dirs = append(dirs, p.Out)
	}
	merged, err := report.Merge(s.Out, dirs...)
	if merged == nil {
		return fmt.Errorf("merging the parts: %w", cmp.Or(err, os.ErrNotExist))
	}
	s.summary.Scenarios, s.summary.NotApplicable, s.summary.Libraries = merged.Scenarios, merged.NotApplicable, merged.Libraries
	if merged.Reason != "" {
		return errors.Join(err, errors.New(merged.Reason))
	}
	return err
}

func (s *suite) runChild(ctx context.Context, p part) error {
	self, err := os.Executable()
	if err != nil || ctx.Err() != nil {
		return err
	}
	child := exec.CommandContext(ctx, self, os.Args[1:]...)
	child.Args[0], child.Env = os.Args[0], append(os.Environ(), partVariable+"="+p.folder)
	// Ctrl-C reaches it only through its parent, since at a second signal Ginkgo skips the tidying up.
	child.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	child.Cancel = func() error { return child.Process.Signal(os.Interrupt) }
	child.Stdout, child.Stderr = s.Progress, os.Stderr
	if s.Procs > 1 {
		child.Stdout = s.progress.Tagged(p.folder)
	}
	orders, err := child.StdinPipe()
	if err != nil {
		return err
	}
	s.progress.Part(p.title)
	if err := child.Start(); err != nil {
		return fmt.Errorf("starting %s: %w", p.title, err)
	}
	if err := errors.Join(json.NewEncoder(orders).Encode(p), child.Wait()); err != nil {
		return fmt.Errorf("%s: %w", p.title, err)
	}
	return nil
}

// runAsPart is a child's whole life. Its summary tells the outcome.
func runAsPart(ctx context.Context, name string) {
	var p part
	parent := bufio.NewReader(os.Stdin)
	if err := errors.Join(os.Unsetenv(partVariable), json.NewDecoder(parent).Decode(&p)); err != nil {
		fmt.Fprintf(os.Stderr, "stoat: %s has no orders: %s\n", name, err)
		os.Exit(1)
	}
	go func() {
		_, _ = io.Copy(io.Discard, parent)
		os.Exit(1) // the parent is dead, and the watchdog tidies up
	}()
	p.Progress = os.Stdout
	s := newSuite(p.Options)
	s.isPart, s.repeat = true, p.Number
	if err := s.account(func() error { return s.run(ctx) }); err != nil {
		fmt.Fprintln(s.progress, err)
	}
	os.Exit(0)
}
