// Command stoat breaks RabbitMQ clusters and judges whether messages survived.
// Its subcommands are in harness/cli, so that a user's own suite has them too.
package main

import (
	"github.com/stoat-harness/stoat/harness/cli"
	_ "github.com/stoat-harness/stoat/scenarios" // registers them with Ginkgo
)

func main() { cli.Main() }
