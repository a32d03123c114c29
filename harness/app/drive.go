package app

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"
)

const (
	mostTokens   = 1_000_000
	longestToken = 256
	// shortestRound keeps a drive that sends one request from spinning.
	shortestRound = 50 * time.Millisecond
)

// Drive is the command that puts load on the applications. It is run again whenever it ends, so
// that every fault meets load. Each line of its standard output is the token of a request that was accepted.
type Drive struct {
	log  *Log
	stop context.CancelFunc
	done chan struct{}

	mu       sync.Mutex
	tokens   map[string]int
	failure  error
	overflow error
}

// Drive starts the command. STOAT_ROUND counts its rounds from 1.
func (h Host) Drive(line string, variables []string) *Drive {
	ctx, stop := context.WithCancel(context.Background())
	d := &Drive{log: h.NewLog("drive"), stop: stop, done: make(chan struct{}), tokens: map[string]int{}}
	go func() {
		defer close(d.done)
		for round := 1; ctx.Err() == nil; round++ {
			began := time.Now()
			printed := &lines{each: d.take}
			command := shell(ctx, line, append([]string{fmt.Sprint("STOAT_ROUND=", round)}, variables...))
			command.Stdout, command.Stderr = printed, d.log
			err := h.run(ctx, command)
			d.log.flush()
			if ctx.Err() != nil {
				return // its last line may be half a token
			}
			printed.flush()
			if err != nil {
				d.fail(round, err)
				pause(ctx, restartDelay)
			}
			pause(ctx, shortestRound-time.Since(began))
		}
	}()
	return d
}

func (d *Drive) take(line string) {
	token := strings.TrimSpace(strings.TrimPrefix(line, "\ufeff"))
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case token == "":
	case len(token) > longestToken:
		d.overflow = fmt.Errorf("--drive printed a line of more than %d bytes, which is too long for a token", longestToken)
	case len(d.tokens) == mostTokens:
		d.overflow = fmt.Errorf("--drive printed more than %d tokens", mostTokens)
	default:
		d.tokens[token]++
	}
}

func (d *Drive) fail(round int, err error) {
	d.log.say("round %d failed (%s)", round, err)
	if words := d.log.LastWords(); words != "" {
		err = fmt.Errorf("%w; it said: %s", err, words)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.failure == nil {
		d.failure = fmt.Errorf("--drive failed in round %d: %w", round, err)
	}
}

// Forgive forgets the failures so far, which came before the applications were ready.
func (d *Drive) Forgive() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.failure = nil
}

// Err is its first failure, or says that some tokens were not kept.
func (d *Drive) Err() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.failure != nil {
		return d.failure
	}
	return d.overflow
}

// Tokens says how often each has been printed.
func (d *Drive) Tokens() map[string]int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return maps.Clone(d.tokens)
}

// Stop ends the command: SIGTERM, and soon SIGKILL.
func (d *Drive) Stop() {
	d.stop()
	<-d.done
}
