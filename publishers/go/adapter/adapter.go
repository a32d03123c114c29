// Package adapter is amqp091-go's place in the interoperability matrix. docs/interop.md describes its lines.
package adapter

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"runtime/debug"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/stoat-harness/stoat/publishers/contract"
)

// Main obeys orders until stdin closes, and exits.
func Main() {
	var a adapter
	orders, answers := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	err := errors.Join(a.connect(), answers.Encode(contract.Greeting{Library: "amqp091-go", Version: libraryVersion()}))
	for err == nil {
		var order contract.Order
		if err = orders.Decode(&order); err == nil {
			err = answers.Encode(a.obey(order))
		}
	}
	a.disconnect()
	if !errors.Is(err, io.EOF) {
		log.Fatal(err)
	}
	os.Exit(0)
}

func libraryVersion() string {
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range build.Deps {
			if module.Path == "github.com/rabbitmq/amqp091-go" {
				return strings.TrimPrefix(module.Version, "v")
			}
		}
	}
	return "unknown"
}

type adapter struct {
	connection *amqp.Connection
	channel    *amqp.Channel
}

func (a *adapter) connect() error {
	login := &amqp.PlainAuth{Username: os.Getenv("RABBIT_USERNAME"), Password: os.Getenv("RABBIT_PASSWORD")}
	address := net.JoinHostPort(os.Getenv("RABBIT_HOST"), os.Getenv("RABBIT_PORT"))
	connection, err := amqp.DialConfig("amqp://"+address, amqp.Config{SASL: []amqp.Authentication{login}, Vhost: os.Getenv("RABBIT_VHOST")})
	if err != nil {
		return err
	}
	a.connection = connection
	if a.channel, err = connection.Channel(); err != nil {
		return err
	}
	return a.channel.Confirm(false)
}

func (a *adapter) disconnect() {
	if a.connection != nil {
		_ = a.connection.CloseDeadline(time.Now().Add(time.Second)) // it may be broken already
	}
}

func (a *adapter) obey(order contract.Order) (answer contract.Answer) {
	var err error
	if order.Send != nil {
		err = a.send(order.Send, order.BodyFile)
	} else {
		answer.Received, err = a.receive(order.Receive, order.BodyFile)
	}
	if err == nil {
		return answer
	}
	a.disconnect()
	if err := a.connect(); err != nil {
		log.Fatal(err)
	}
	return contract.Answer{Error: err.Error()}
}

func (a *adapter) send(message *contract.Message, bodyFile string) (err error) {
	var publishing amqp.Publishing
	if publishing.Body, err = os.ReadFile(bodyFile); err != nil {
		return err
	}
	for name, value := range message.Properties {
		if err := setProperty(&publishing, name, value); err != nil {
			return err
		}
	}
	confirm, err := a.channel.PublishWithDeferredConfirm(message.Exchange.Text, message.RoutingKey.Text, false, false, publishing)
	if err == nil && !confirm.Wait() {
		return errors.New("the broker did not confirm")
	}
	return err
}

func (a *adapter) receive(queue, bodyFile string) (*contract.Message, error) {
	delivery, found, err := a.channel.Get(queue, true)
	if err != nil {
		return nil, err
	}
	if !found {
		return nil, fmt.Errorf("%s is empty", queue)
	}
	message := &contract.Message{Exchange: describe(delivery.Exchange), RoutingKey: describe(delivery.RoutingKey), Properties: propertiesOf(delivery)}
	return message, os.WriteFile(bodyFile, delivery.Body, 0o600)
}
