package client

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/stoat-harness/stoat/publishers/contract"
)

// What clients are told and what they answer. Package contract describes each field.
type (
	// Health is a client's state.
	Health = contract.Health
	// Route says where a message is sent.
	Route = contract.Route
	// Stream is a flow of generated messages.
	Stream = contract.Stream
	// Subscription tells a consumer what to read and how to treat it.
	Subscription = contract.Subscription
	// Forward makes a consumer a pipeline stage.
	Forward = contract.Forward
	// Pace changes how a running subscription works.
	Pace = contract.Pace
)

// Paused is the rate at which a stream makes no new messages.
const Paused = contract.Paused

// DirectReplyTo is the broker's pseudo-queue for replies.
const DirectReplyTo = contract.DirectReplyTo

// Refusal is an answer other than 200. A Status of 503 means that the outcome is unknown.
type Refusal struct {
	Status int
	Reason string
}

func (r *Refusal) Error() string { return fmt.Sprintf("answered %d: %s", r.Status, r.Reason) }

// Health asks for the client's state. One that has no connection is not an error.
func (p *Process) Health(ctx context.Context) (Health, error) {
	var health Health
	answer, err := p.request(ctx, http.MethodGet, "/health", "", nil)
	if answer == nil {
		return health, err
	}
	if err := json.Unmarshal(answer, &health); err != nil {
		return health, fmt.Errorf("%s answered GET /health with %.200q: %w", p, answer, err)
	}
	return health, nil
}

// Publish sends text through POST /publish/:message. It returns nil only after the broker's confirm.
func (p *Process) Publish(ctx context.Context, text string) error {
	_, err := p.request(ctx, http.MethodPost, "/publish/"+url.PathEscape(text), "", nil)
	return err
}

// Task sends text through POST /task. It returns nil only after the broker's confirm.
func (p *Process) Task(ctx context.Context, text string) error {
	form := url.Values{"task": {text}}.Encode()
	_, err := p.request(ctx, http.MethodPost, "/task", "application/x-www-form-urlencoded", []byte(form))
	return err
}

// RouteTasks sends later tasks along these routes in turn. With none, they go to task_queue again.
func (p *Process) RouteTasks(ctx context.Context, routes ...Route) error {
	if err := checkRoutes(routes...); err != nil {
		return err
	}
	return p.control(ctx, contract.TaskRoutesPath, contract.TaskRoutes{Routes: append([]Route{}, routes...)})
}

// Stream starts a stream and returns at once. The one before must have ended. A consumer streams
// too, while it is subscribed: that is how it calls.
func (p *Process) Stream(ctx context.Context, stream Stream) error {
	stream, err := completeStream(stream)
	if err != nil {
		return err
	}
	return p.control(ctx, contract.StreamPath, stream)
}

// SetRate changes the messages a second of a running stream: 0 is no limit, and Paused none.
func (p *Process) SetRate(ctx context.Context, rate int) error {
	if err := checkRate(rate); err != nil {
		return err
	}
	return p.control(ctx, contract.RatePath, contract.Rate{Rate: rate})
}

// EndStream stops new messages and returns at once. Retries go on until Health.Unconfirmed is 0.
func (p *Process) EndStream(ctx context.Context) error {
	return p.control(ctx, contract.EndStreamPath, struct{}{})
}

// Subscribe returns at once. Health.Subscribed shows when the broker has accepted.
func (p *Process) Subscribe(ctx context.Context, subscription Subscription) error {
	subscription, err := p.runtimes.completeSubscription(subscription)
	if err != nil {
		return err
	}
	return p.control(ctx, contract.SubscribePath, subscription)
}

// Pace changes the running subscription, also for the message that is being worked on.
func (p *Process) Pace(ctx context.Context, pace Pace) error {
	return p.control(ctx, contract.PacePath, pace)
}

// Unsubscribe returns when the consumer has finished what it holds, hold or not, and closed the channel.
func (p *Process) Unsubscribe(ctx context.Context) error {
	return p.control(ctx, contract.UnsubscribePath, struct{}{})
}

func (p *Process) control(ctx context.Context, path string, command any) error {
	body, err := json.Marshal(command)
	if err != nil {
		return fmt.Errorf("cannot encode POST %s for %s: %w", path, p, err)
	}
	_, err = p.request(ctx, http.MethodPost, path, "application/json", body)
	return err
}

// request returns the body of any answer, and an error unless that answer is 200.
func (p *Process) request(ctx context.Context, method, path, contentType string, body []byte) (answer []byte, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s %.80s to %s: %w", method, path, p, err)
		}
	}()
	request, err := http.NewRequestWithContext(ctx, method, p.url+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if contentType != "" {
		request.Header.Set("Content-Type", contentType)
	}
	response, err := p.http.Do(request)
	if err != nil {
		if death := p.Err(); death != nil {
			return nil, death
		}
		return nil, err
	}
	defer response.Body.Close()
	if answer, err = io.ReadAll(io.LimitReader(response.Body, contract.MaxBodyBytes)); err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		return answer, &Refusal{response.StatusCode, string(answer)}
	}
	return answer, nil
}
