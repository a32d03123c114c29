// Careful loses nothing. As `careful api` it takes POST /publish/:message, and answers once the order
// is safe. As `careful worker` it makes an invoice of each order, with transactions in place of confirms.
package main

import (
	"cmp"
	"context"
	"errors"
	"log"
	"net/http"
	"os"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const retryAfter = 200 * time.Millisecond

func main() {
	if len(os.Args) != 2 || os.Args[1] != "api" && os.Args[1] != "worker" {
		log.Fatal("write: careful api|worker")
	}
	for os.Args[1] == "worker" {
		log.Print(work())
		time.Sleep(retryAfter)
	}
	orders := &api{}
	if err := orders.open(); err != nil {
		log.Print(err) // the first request tries again
	}
	http.Handle("POST /publish/{message}", orders)
	log.Fatal(http.ListenAndServe(cmp.Or(os.Getenv("LISTEN_HOST"), "127.0.0.1")+":"+cmp.Or(os.Getenv("PORT"), "8080"), nil))
}

// link is a connection with one channel, on which both queues have been declared.
type link struct {
	*amqp.Channel
	connection *amqp.Connection
}

func connect() (_ *link, err error) {
	l := &link{}
	if l.connection, err = amqp.Dial(os.Getenv("AMQP_URL")); err != nil {
		return nil, err
	}
	l.Channel, err = l.connection.Channel()
	for _, queue := range []string{"orders", "invoices"} {
		if err == nil {
			_, err = l.QueueDeclare(queue, true, false, false, false, amqp.Table{"x-queue-type": "quorum"})
		}
	}
	if err != nil {
		l.close()
		return nil, err
	}
	return l, nil
}

func (l *link) close() { _ = l.connection.CloseDeadline(time.Now().Add(time.Second)) }

func persistent(body []byte) amqp.Publishing {
	return amqp.Publishing{DeliveryMode: amqp.Persistent, Body: body}
}

type api struct {
	mu   sync.Mutex
	link *link
}

func (a *api) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for r.Context().Err() == nil {
		err := a.publish(r.Context(), []byte(r.PathValue("message")))
		if err == nil {
			return
		}
		if log.Print(err); a.link != nil {
			a.link.close()
		}
		a.link = nil
		time.Sleep(retryAfter)
	}
	w.WriteHeader(http.StatusServiceUnavailable)
}

func (a *api) open() (err error) {
	if a.link != nil {
		return nil
	}
	if a.link, err = connect(); err != nil {
		return err
	}
	return a.link.Confirm(false)
}

func (a *api) publish(ctx context.Context, order []byte) error {
	if err := a.open(); err != nil {
		return err
	}
	confirmation, err := a.link.PublishWithDeferredConfirm("", "orders", false, false, persistent(order))
	if err != nil {
		return err
	}
	if confirmed, err := confirmation.WaitContext(ctx); !confirmed {
		return errors.Join(errors.New("the order was not confirmed"), err)
	}
	return nil
}

// work returns when its connection or its subscription is lost.
func work() error {
	l, err := connect()
	if err != nil {
		return err
	}
	defer l.close()
	if err := errors.Join(l.Qos(10, 0, false), l.Tx()); err != nil {
		return err
	}
	orders, err := l.Consume("orders", "", false, false, false, false, nil)
	if err != nil {
		return err
	}
	for order := range orders {
		// A transaction is not atomic across queues, so the ack waits for the invoice's commit.
		if err := errors.Join(l.Publish("", "invoices", false, false, persistent(order.Body)), l.TxCommit()); err != nil {
			return err
		}
		if err := errors.Join(order.Ack(false), l.TxCommit()); err != nil {
			return err
		}
	}
	return errors.New("the subscription ended")
}
