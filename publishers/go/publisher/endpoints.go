package publisher

import (
	"context"
	"errors"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/julienschmidt/httprouter"

	"github.com/stoat-harness/stoat/publishers/contract"
)

const formType = "application/x-www-form-urlencoded"

var (
	errEncoding = errors.New("the text must be percent-encoded UTF-8")
	errNoTask   = errors.New("the form field task is missing or empty")
)

// endpoints turns HTTP requests into messages.
type endpoints struct {
	*Program

	mu         sync.Mutex
	taskRoutes []*Route
	tasks      int
}

func servePublishing(program *Program) {
	e := &endpoints{Program: program}
	program.router.POST("/publish/:message", e.publish)
	program.router.POST("/task", e.task)
	Control(program, contract.TaskRoutesPath, e.routeTasks)
}

func (e *endpoints) publish(w http.ResponseWriter, _ *http.Request, params httprouter.Params) {
	text, err := decode(params.ByName("message"))
	if err != nil {
		answer(w, http.StatusBadRequest, err.Error())
		return
	}
	e.send(w, contract.PublishQueue, nil, text, "Message published")
}

func (e *endpoints) task(w http.ResponseWriter, r *http.Request, _ httprouter.Params) {
	form, err := io.ReadAll(http.MaxBytesReader(w, r.Body, contract.MaxBodyBytes))
	mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if err != nil {
		answer(w, http.StatusRequestEntityTooLarge, "the body is larger than 1 MiB")
	} else if len(form) > 0 && mediaType != formType {
		answer(w, http.StatusUnsupportedMediaType, "send the form as "+formType)
	} else if text, err := taskField(string(form)); err != nil {
		answer(w, http.StatusBadRequest, err.Error())
	} else {
		e.send(w, contract.TaskQueue, e.nextTaskRoute(), text, "Task added")
	}
}

// taskField reads the form by hand, because each language's parser forgives different mistakes.
func taskField(form string) (string, error) {
	for field := range strings.SplitSeq(form, "&") {
		if value, found := strings.CutPrefix(field, "task="); found && value != "" {
			return decode(strings.ReplaceAll(value, "+", " "))
		}
	}
	return "", errNoTask
}

func decode(escaped string) (string, error) {
	text, err := url.PathUnescape(escaped)
	if err != nil || !utf8.ValidString(text) {
		return "", errEncoding
	}
	return text, nil
}

func (e *endpoints) routeTasks(command contract.TaskRoutes) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.taskRoutes, e.tasks = newRoutes(command.Routes), 0
	return nil
}

func (e *endpoints) nextTaskRoute() *Route {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.taskRoutes) == 0 {
		return nil
	}
	e.tasks++
	return e.taskRoutes[(e.tasks-1)%len(e.taskRoutes)]
}

// send publishes along the route, or to the queue if there is none, and answers the request.
func (e *endpoints) send(w http.ResponseWriter, queue string, route *Route, text, success string) {
	ctx, cancel := context.WithTimeout(context.Background(), contract.ConfirmTimeout)
	defer cancel()
	outcome := make(chan error, 1)
	go func() { // a declaration on a silent link ignores ctx
		if route == nil {
			route = NewRoute(contract.Route{Key: queue, Queues: []string{queue}})
			if err := e.Link.EnsureQueue(ctx, queue); err != nil {
				outcome <- err
				return
			}
		}
		if ctx.Err() == nil {
			outcome <- e.Outbox.SendOnce(ctx, &Message{Route: route, Body: []byte(text), Mandatory: true})[0]
		}
	}()
	var err error
	select {
	case err = <-outcome:
	case <-ctx.Done():
		err = ctx.Err()
	}
	e.Events.Flush()
	if err == nil {
		answer(w, http.StatusOK, success)
		return
	}
	if ctx.Err() != nil {
		err = e.Link.silence()
	}
	e.Link.ForgetQueue(queue)
	answer(w, http.StatusServiceUnavailable, err.Error())
}
