// The Go publisher: it takes messages over HTTP and sends them to RabbitMQ.
package main

import "github.com/stoat-harness/stoat/publishers/go/publisher"

func main() { publisher.Main() }
