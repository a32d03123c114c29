package conformance

import (
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/stoat-harness/stoat/harness/client"
	"github.com/stoat-harness/stoat/harness/history"
	"github.com/stoat-harness/stoat/harness/tap"
	"github.com/stoat-harness/stoat/publishers/contract"
)

const formType = "application/x-www-form-urlencoded"

// request is sent with its target exactly as written.
type request struct {
	method, target, body string
	contentType          string
}

func post(target string) request { return request{method: http.MethodPost, target: target} }

func form(body string) request { return request{http.MethodPost, "/task", body, formType} }

// ask expects a status, and returns the answer's body and headers.
func (t *trial) ask(base string, r request, status int) (string, http.Header) {
	outgoing, err := http.NewRequestWithContext(t.bounded(), r.method, base, strings.NewReader(r.body))
	t.must(err)
	outgoing.URL = &url.URL{Scheme: "http", Host: outgoing.URL.Host, Opaque: r.target}
	if r.contentType != "" {
		outgoing.Header.Set("Content-Type", r.contentType)
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(outgoing)
	t.expect(err == nil, "%s %.40s %.40q: %w", r.method, r.target, r.body, err)
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, contract.MaxBodyBytes))
	t.must(err)
	t.expect(response.StatusCode == status, "%s %.40s %.40q was answered %d %.200q, not %d", r.method, r.target, r.body, response.StatusCode, body, status)
	return string(body), response.Header
}

func (t *trial) expectUnknown(what string, err error) {
	refusal, refused := errors.AsType[*client.Refusal](err)
	t.expect(refused && refusal.Status == http.StatusServiceUnavailable && refusal.Reason != "", "%s should get 503 and a reason; the error is %w", what, err)
}

func publishesPersistently(t *trial) {
	t.useFixedQueues()
	publisher := t.start(client.Publisher)
	t.must(publisher.Publish(t.bounded(), contract.PublishQueue))
	answer, _ := t.ask(publisher.URL(), form("task="+contract.TaskQueue), http.StatusOK)
	t.expect(answer == "Task added", "POST /task answered %q", answer)

	lines := t.awaitEvents(history.Confirm, 2)
	for i, queue := range []string{contract.PublishQueue, contract.TaskQueue} {
		message := t.take(queue, 1)[0]
		t.expect(string(message.Body) == queue, "%s got %q", queue, message.Body)
		t.expect(message.DeliveryMode == amqp.Persistent, "the message in %s is not persistent", queue)
		t.expect(message.MessageId == lines[i].ID, "the message_id is %q, and the line's id %q", message.MessageId, lines[i].ID)
		t.declare(queue, nil)
	}
}

func usesExistingQueue(t *trial) {
	t.useFixedQueues()
	t.declare(contract.PublishQueue, amqp.Table{"x-queue-type": "quorum"})
	t.must(t.start(client.Publisher).Publish(t.bounded(), "hello"))
	t.take(contract.PublishQueue, 1)
}

func waitsForConfirm(t *trial) {
	t.useFixedQueues()
	publisher := t.start(client.Publisher)
	t.tap.CutAt(nil, tap.BeforeConfirm)
	t.expectUnknown("a message whose confirm is cut off", publisher.Publish(t.bounded(), "unknown"))
	t.awaitHealth(publisher, "to reconnect", func(h client.Health) bool { return h.Connected && h.Connections > 1 })
	t.must(publisher.Publish(t.bounded(), "known"))
	t.take(contract.PublishQueue, 2)
}

func reportsRefusals(t *trial) {
	t.useFixedQueues()
	t.declare(contract.TaskQueue, refusing(1))
	publisher := t.start(client.Publisher)
	t.must(publisher.Task(t.bounded(), "fits"))
	t.expectUnknown("a task for a full queue", publisher.Task(t.bounded(), "does not fit"))

	// A client may notice the deletion and declare the queue again. It may not answer 200 for nothing.
	t.must(t.delete(contract.TaskQueue))
	if err := publisher.Task(t.bounded(), "after the deletion"); err != nil {
		t.expectUnknown("a task for a deleted queue", err)
		t.must(publisher.Task(t.bounded(), "once more"))
	}
	t.take(contract.TaskQueue, 1)
}

func refusesWithoutBroker(t *trial) {
	t.useFixedQueues()
	outage := t.tap.Reset(nil)
	publisher := t.start(client.Publisher)
	t.ask(publisher.URL(), request{method: http.MethodGet, target: "/health"}, http.StatusServiceUnavailable)
	t.expectUnknown("a message with no broker", publisher.Publish(t.bounded(), "refused"))
	outage.Remove()
	t.must(publisher.Publish(t.bounded(), "accepted"))
	t.take(contract.PublishQueue, 1)
}

func decodesText(t *trial) {
	t.useFixedQueues()
	publisher := t.start(client.Publisher)
	longestPath := strings.Repeat("p", contract.MaxTargetBytes-len("/publish/"))
	longestTask := strings.Repeat("t", contract.MaxBodyBytes-len("task="))
	for _, c := range []struct {
		request request
		text    string
	}{
		{post("/publish/a%2Fb%2fc"), "a/b/c"},
		{post("/publish/a%20b+c"), "a b+c"},
		{post("/publish/100%25%2520"), "100%%20"},
		{post("/publish/gr%C3%BC%C3%9Fe%E2%82%AC%F0%9F%90%87"), "grüße€🐇"},
		{post("/publish/%EF%BB%BF%00%0D%0A%22%3Cb%3E"), "\ufeff\x00\r\n\"<b>"},
		{post("/publish/a;b=c,d:e@f?query=ignored"), "a;b=c,d:e@f"},
		{post("/publish/.."), ".."},
		{post("/publish/" + longestPath), longestPath},
		{form("task=a+b%2Bc%26d=e;f"), "a b+c&d=e;f"},
		{form("subtask=no&task=%F0%9F%90%87&task=second&other=%zz"), "🐇"},
		{form("task=grüße, unescaped"), "grüße, unescaped"},
		{request{http.MethodPost, "/task", "task=x", "Application/X-WWW-Form-Urlencoded; charset=UTF-8"}, "x"},
		{form("task=" + longestTask), longestTask},
	} {
		t.ask(publisher.URL(), c.request, http.StatusOK)
		queue := contract.PublishQueue
		if c.request.body != "" {
			queue = contract.TaskQueue
		}
		body := t.take(queue, 1)[0].Body
		t.expect(string(body) == c.text, "%.60s %.60s arrived as %.60q, not %.60q", c.request.target, c.request.body, body, c.text)
	}
}

func refusesBadRequests(t *trial) {
	t.useFixedQueues()
	publisher := t.start(client.Publisher)
	for status, requests := range map[int][]request{
		http.StatusBadRequest: {
			post("/publish/%zz"), post("/publish/50%"), post("/publish/%FF"), post("/publish/%C3"), post("/publish/%ED%A0%80"),
			post("/publish/grüße"), post("/task"), form("other=x"), form("task="), form("task=%zz"), form("task=%FF"), form("task=\xff"),
		},
		http.StatusNotFound: {
			post("/"), post("/publish"), post("/publish/"), post("/publish/a/b"), post("/publish/a/"), post("/publish//a"),
			post("/Publish/a"), post("/task/"),
		},
		http.StatusRequestEntityTooLarge: {form("task=" + strings.Repeat("t", contract.MaxBodyBytes-len("task=")+1))},
		http.StatusRequestURITooLong:     {post("/publish/" + strings.Repeat("p", contract.MaxTargetBytes-len("/publish/")+1))},
		http.StatusUnsupportedMediaType:  {{http.MethodPost, "/task", `{"task":"x"}`, "application/json"}},
	} {
		for _, r := range requests {
			reason, _ := t.ask(publisher.URL(), r, status)
			t.expect(reason != "", "%.40s %.40q was refused without a reason", r.target, r.body)
		}
	}
	for target, allowed := range map[string]string{"/publish/a": "POST", "/task": "POST", "/health": "GET"} {
		for _, method := range []string{"GET", "HEAD", "OPTIONS", "POST", "PUT", "DELETE"} {
			if method != allowed {
				_, headers := t.ask(publisher.URL(), request{method: method, target: target}, http.StatusMethodNotAllowed)
				t.expect(headers.Get("Allow") == allowed, "%s %s allows %q, not %s", method, target, headers.Get("Allow"), allowed)
			}
		}
	}
	t.must(publisher.Publish(t.bounded(), "good"))
	t.must(publisher.Task(t.bounded(), "good"))
	t.take(contract.PublishQueue, 1)
	t.take(contract.TaskQueue, 1)
}

func reportsHealth(t *trial) {
	for _, role := range []client.Role{client.Publisher, client.Consumer} {
		process := t.start(role)
		t.awaitHealth(process, "to connect", func(h client.Health) bool { return h == client.Health{Connected: true, Connections: 1} })
		t.ask(process.URL(), request{method: http.MethodGet, target: "/health"}, http.StatusOK)

		outage := t.tap.Reset(named(process)) // it bites only if connection_name is right
		t.awaitHealth(process, "to lose the connection that has its name", func(h client.Health) bool { return !h.Connected })
		outage.Remove()
		t.awaitHealth(process, "to reconnect", func(h client.Health) bool { return h.Connected && h.Connections > 1 })
		t.must(process.Stop(t.bounded()))
	}
}

func named(process *client.Process) func(string) bool {
	return func(name string) bool { return name == process.Name() }
}
