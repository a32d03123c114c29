// The Go consumer: it prints and acknowledges the messages of a RabbitMQ queue.
package main

import "github.com/stoat-harness/stoat/consumers/go/consumer"

func main() { consumer.Main() }
