// Package client starts, drives and kills the publisher and consumer programs.
package client

import (
	"os"

	"github.com/stoat-harness/stoat/consumers/go/consumer"
	"github.com/stoat-harness/stoat/publishers/go/adapter"
	"github.com/stoat-harness/stoat/publishers/go/publisher"
)

// Language is one implementation of the publisher and the consumer.
type Language struct {
	name                              string
	publisherCommand, consumerCommand string
	adapterCommand                    string
}

// The built-in languages.
var (
	Go     = Language{name: "go"}
	Node   = Language{name: "node"}
	Python = Language{name: "python"}
	// Ruby serves plain traffic only, and Setup does not install it: see FindRuby.
	Ruby = Language{name: "ruby"}
)

// Custom is a client of the user's own. Each command is run by `sh -c` in the current directory.
func Custom(name, publisherCommand, consumerCommand string) Language {
	return Language{name: name, publisherCommand: publisherCommand, consumerCommand: consumerCommand}
}

// CustomAdapter is a user's own client for the interoperability matrix. Its command is run as Custom's are.
func CustomAdapter(name, command string) Language {
	return Language{name: name, adapterCommand: command}
}

func (l Language) String() string { return l.name }

// Role says which of a language's programs is meant.
type Role string

// The roles.
const (
	Publisher Role = "publisher"
	Consumer  Role = "consumer"
	// Adapter takes part in the interoperability matrix. It has a Command, and is not for Start.
	Adapter Role = "adapter"
)

// goRoleVariable turns any binary that holds this package into a Go client, so that running one
// needs neither a toolchain nor a checkout.
const goRoleVariable = "STOAT_GO_CLIENT"

func init() {
	switch Role(os.Getenv(goRoleVariable)) {
	case Publisher:
		publisher.Main()
	case Consumer:
		consumer.Main()
	case Adapter:
		adapter.Main()
	}
}
