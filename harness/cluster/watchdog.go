package cluster

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// watchdogVariable turns any binary that links this package into the watchdog of the run that it names.
const watchdogVariable = "STOAT_WATCHDOG"

// What stoat writes to its watchdog, one a line, each with a process group or a cluster.
const (
	orderGuard   = "guard"
	orderRelease = "release"
	orderSpare   = "spare"
	orderDismiss = "dismiss"
)

func init() {
	if run := os.Getenv(watchdogVariable); run != "" {
		if watch(os.Stdin, run) != nil {
			os.Exit(1)
		}
		os.Exit(0)
	}
}

// watchdog is a detached process on a pipe that only stoat holds, so it learns even of a SIGKILL.
type watchdog struct {
	process *exec.Cmd
	orders  io.WriteCloser
}

func startWatchdog(run string) (*watchdog, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	process := exec.Command(self, "watchdog", run) // the arguments are for those who read `ps`
	process.Env = append(os.Environ(), watchdogVariable+"="+run)
	process.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	orders, err := process.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := process.Start(); err != nil {
		return nil, fmt.Errorf("starting the watchdog: %w", err)
	}
	return &watchdog{process, orders}, nil
}

func (w *watchdog) tell(order string, subject any) { fmt.Fprintln(w.orders, order, subject) }

func (w *watchdog) dismiss() error {
	w.tell(orderDismiss, 0)
	return errors.Join(w.orders.Close(), w.process.Wait())
}

// watch is the watchdog's whole life.
func watch(orders io.Reader, run string) error {
	guarded, spared, dismissed := readOrders(orders)
	for group := range guarded {
		_ = syscall.Kill(-group, syscall.SIGKILL) // it may have ended by itself
	}
	if dismissed {
		return nil
	}
	ctx := context.Background()
	docker, err := dialDocker(ctx)
	if err != nil {
		return err
	}
	// Docker finishes a create that was under way when stoat died, so look again until nothing turns up.
	for pass := range 10 {
		found, err := sweep(ctx, docker, runLabel, run, spared...)
		if err != nil || (!found && pass > 0) {
			return err
		}
		time.Sleep(time.Second)
	}
	return nil
}

func readOrders(orders io.Reader) (guarded map[int]bool, spared []string, dismissed bool) {
	guarded = map[int]bool{}
	for lines := bufio.NewScanner(orders); lines.Scan(); {
		order, subject, _ := strings.Cut(lines.Text(), " ")
		group, _ := strconv.Atoi(subject)
		switch {
		case order == orderGuard && group > 1:
			guarded[group] = true
		case order == orderRelease:
			delete(guarded, group)
		case order == orderSpare:
			spared = append(spared, subject)
		case order == orderDismiss:
			dismissed = true
		}
	}
	return guarded, spared, dismissed
}
