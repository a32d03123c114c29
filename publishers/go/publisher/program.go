// Package publisher is the Go publisher, and the parts of it that the Go consumer is built from.
package publisher

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"github.com/julienschmidt/httprouter"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/stoat-harness/stoat/publishers/contract"
)

// Program is what a publisher and a consumer have in common.
type Program struct {
	Settings Settings
	Events   *Events
	Link     *Link
	Outbox   *Outbox
	router   *httprouter.Router
}

// Main runs the publisher and ends the process.
func Main() {
	Run("publisher", 4000, func(ctx context.Context, program *Program) func(*contract.Health) {
		servePublishing(program)
		go program.Link.Keep(ctx, "publishing", func(channel *amqp.Channel) error {
			wait, err := program.Outbox.Attach(channel)
			if err != nil {
				return err
			}
			return wait()
		})
		return func(*contract.Health) {}
	})
}

// Run runs a client and ends the process. The role adds its endpoints in setUp, which returns the
// role's share of GET /health.
func Run(role string, defaultPort int, setUp func(context.Context, *Program) func(*contract.Health)) {
	log.SetFlags(log.Ltime | log.Lmicroseconds)
	settings, err := readSettings(role, defaultPort)
	if err != nil {
		log.Print(err)
		os.Exit(2)
	}
	if err := run(settings, setUp); err != nil {
		log.Fatal(err)
	}
	os.Exit(0)
}

func run(settings Settings, setUp func(context.Context, *Program) func(*contract.Health)) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	events, err := openEvents(settings)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(settings.httpHost, strconv.Itoa(settings.httpPort)))
	if err != nil {
		return fmt.Errorf("cannot serve HTTP: %w", err)
	}
	link := newLink(settings)
	program := &Program{settings, events, link, newOutbox(settings.Name, events), newRouter()}
	program.serveHealth(setUp(ctx, program))
	Control(program, contract.StreamPath, program.Outbox.startStream)
	Control(program, contract.RatePath, program.Outbox.setRate)
	Control(program, contract.EndStreamPath, program.Outbox.endStream)

	go link.maintain(ctx)
	server := &http.Server{Handler: routeUndecoded(program.router), ReadHeaderTimeout: time.Minute}
	go func() { log.Fatal(server.Serve(listener)) }()
	log.Printf("%s listens on http://%s", settings.Name, listener.Addr())

	if settings.Harnessed() {
		port := listener.Addr().(*net.TCPAddr).Port
		if err := os.WriteFile(settings.portFile, fmt.Appendln(nil, port), 0o600); err != nil {
			return fmt.Errorf("STOAT_PORT_FILE: %w", err)
		}
		go func() {
			_, _ = io.Copy(io.Discard, os.Stdin) // however it ends, the harness is gone or done with us
			stop()
		}()
	}
	<-ctx.Done()
	link.close()
	events.Flush()
	return nil
}
