// Careless is the publisher of the tutorials: one connection, and POST /publish/:message.
// It asks for no confirms, its messages are transient, and it never connects again.
package main

import (
	"cmp"
	"log"
	"net/http"
	"os"

	amqp "github.com/rabbitmq/amqp091-go"
)

func main() {
	connection, err := amqp.Dial(os.Getenv("AMQP_URL"))
	if err != nil {
		log.Fatal(err)
	}
	channel, err := connection.Channel()
	if err != nil {
		log.Fatal(err)
	}
	if _, err := channel.QueueDeclare("hello", true, false, false, false, nil); err != nil {
		log.Fatal(err)
	}
	http.HandleFunc("POST /publish/{message}", func(w http.ResponseWriter, r *http.Request) {
		if err := channel.PublishWithContext(r.Context(), "", "hello", false, false, amqp.Publishing{Body: []byte(r.PathValue("message"))}); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	})
	log.Fatal(http.ListenAndServe("127.0.0.1:"+cmp.Or(os.Getenv("PORT"), "8080"), nil))
}
