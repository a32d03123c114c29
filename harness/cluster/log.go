package cluster

import (
	"bytes"
	"context"
	"strings"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/client"
)

// Log is what the node's brokers have printed since the pool last handed the cluster out.
func (n *Node) Log(ctx context.Context) (string, error) {
	var log bytes.Buffer
	options := client.ContainerLogsOptions{ShowStdout: true, ShowStderr: true}
	n.update(func() {
		log.Write(n.earlierLogs)
		options.Since = n.logsSince
	})
	if id := n.brokerID(); id != "" {
		stream, err := n.docker().ContainerLogs(ctx, id, options)
		if err != nil {
			return "", n.failed("reading the log of", err)
		}
		defer stream.Close()
		if _, err := stdcopy.StdCopy(&log, &log, stream); err != nil {
			return "", n.failed("reading the log of", err)
		}
	}
	// Crash reports can print the broker's whole environment.
	return strings.NewReplacer(n.cluster.Password, "[password]", n.cluster.cookie, "[cookie]").Replace(log.String()), nil
}

// forgetPast starts a new scenario's log and list of exits. now is Unix time by the engine's
// clock, which stamps the log and, in a virtual machine or on another host, is not this one's.
func (n *Node) forgetPast(now string) {
	n.update(func() { n.logsSince, n.earlierLogs, n.exits = now, nil, nil })
}

// bootFailure is the part of a log that says why the broker did not boot. The cause stands
// around the first "BOOT FAILED", and stack traces follow it.
func bootFailure(log string) string {
	before, after, found := strings.Cut(log, "BOOT FAILED")
	if !found {
		return lastLines(log)
	}
	lines := strings.SplitAfter(after, "\n")
	return lastLines(before + "BOOT FAILED" + strings.Join(lines[:min(8, len(lines))], ""))
}
