// Package config holds the broker configuration, policies and image recipes that are built into stoat.
package config

import (
	"embed"
	"strings"
	"text/template"
)

// Images has a Docker build context for each image that stoat builds.
//
//go:embed images
var Images embed.FS

// MirrorOnAllNodes is the policy `ha-all`, as the management API takes it.
//
//go:embed policies/ha-all.json
var MirrorOnAllNodes []byte

//go:embed rabbitmq.conf.tmpl
var brokerConf string

//go:embed login.json.tmpl
var login string

//go:embed firewall.nft.tmpl
var firewall string

// Broker is what differs between one cluster's rabbitmq.conf and another's.
type Broker struct {
	Username, Password string
	// Peers are Erlang node names. A node without any stays alone.
	Peers []string
	// Imports has the node load /etc/rabbitmq/definitions as it boots, without waiting for its peers.
	Imports bool
}

// Conf is the node's rabbitmq.conf.
func (b Broker) Conf() string { return render(brokerConf, b) }

// Login is definitions of the user and the virtual host that a node which imports any does not make by itself.
func (b Broker) Login() string { return render(login, b) }

// Firewall is the nftables script that lets a node reach its peers' addresses and nothing else.
func Firewall(peers []string) string { return render(firewall, strings.Join(peers, ", ")) }

func render(text string, data any) string {
	var out strings.Builder
	if err := template.Must(template.New("").Parse(text)).Execute(&out, data); err != nil {
		panic(err) // the templates and their data are both fixed at compile time
	}
	return out.String()
}
