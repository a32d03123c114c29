package cluster

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
)

const brokerUser = "rabbitmq"

// erlCall ships with Erlang and answers in milliseconds, where each rabbitmqctl boots a virtual
// machine for a second or more. It stands beside erl's real file, and not always on the path.
// Each call needs a node name of its own, and the "random" one of -r is the same for a whole second.
const erlCall = `exec "$(dirname "$(readlink -f "$(command -v erl)")")/erl_call" -h "stoat$$" -sname rabbit -e -fetch_stdout -no_result_term`

const evalTemplate = `
Args = rabbit_json:decode(base64:decode(<<"%s">>)),
Reply = try #{result => begin %s end}
        catch Class:Reason -> #{error => unicode:characters_to_binary(io_lib:format("~0tP", [{Class, Reason}, 30]))} end,
io:put_chars(["stoat:", base64:encode(iolist_to_binary(rabbit_json:encode(Reply))), "\n"]).
`

// Eval runs Erlang expressions inside the broker and decodes their value, as JSON, into result,
// which may be nil. The arguments arrive as the list Args, with strings as binaries, so no text
// of a user's ever becomes code.
func (n *Node) Eval(ctx context.Context, result any, code string, arguments ...any) error {
	if err := n.eval(ctx, result, code, arguments); err != nil {
		summary, _, _ := strings.Cut(strings.TrimSpace(code), "\n")
		return fmt.Errorf("`%s` on %s: %w", summary, n.Name, err)
	}
	return nil
}

func (n *Node) eval(ctx context.Context, result any, code string, arguments []any) error {
	encoded, err := json.Marshal(append([]any{}, arguments...))
	if err != nil {
		return err
	}
	output, err := n.inBroker(ctx, fmt.Sprintf(evalTemplate, base64.StdEncoding.EncodeToString(encoded), code), "sh", "-c", erlCall)
	if err != nil {
		return err
	}
	_, payload, found := strings.Cut(output, "stoat:")
	decoded, err := base64.StdEncoding.DecodeString(strings.TrimSpace(payload))
	if !found || err != nil {
		return fmt.Errorf("unexpected output %q", output)
	}
	reply := struct {
		Result any
		Error  string
	}{Result: result}
	if err := json.Unmarshal(decoded, &reply); err != nil {
		return fmt.Errorf("%w in %s", err, decoded)
	}
	if reply.Error != "" {
		return fmt.Errorf("raised %s", reply.Error)
	}
	return nil
}

// Run runs a program, such as rabbitmqctl, in the broker's container.
func (n *Node) Run(ctx context.Context, arguments ...string) (string, error) {
	output, err := n.inBroker(ctx, "", arguments...)
	if err != nil {
		return "", fmt.Errorf("`%s` on %s: %w", strings.Join(arguments, " "), n.Name, err)
	}
	return output, nil
}

// inBroker never acts as root, which could leave a cookie that the broker cannot read.
func (n *Node) inBroker(ctx context.Context, input string, arguments ...string) (string, error) {
	if !n.Up() {
		return "", fmt.Errorf("%s is down", n.Name)
	}
	return n.cluster.engine.exec(ctx, command{container: n.brokerID(), user: brokerUser, input: input, arguments: arguments})
}

// Manage makes one change through the node's management API. doing names it in an error.
func (n *Node) Manage(ctx context.Context, doing string, change func(*rabbithole.Client) (*http.Response, error)) error {
	response, err := change(n.Management(ctx))
	if err != nil {
		return fmt.Errorf("%s on %s: %w", doing, n.Name, err)
	}
	return response.Body.Close()
}

// Manage makes one change through the management API of a node that is up.
func (c *Cluster) Manage(ctx context.Context, doing string, change func(*rabbithole.Client) (*http.Response, error)) error {
	up := c.Up()
	if len(up) == 0 {
		return fmt.Errorf("%s: no node is up", doing)
	}
	return up[0].Manage(ctx, doing, change)
}

// Management is a client of the node's management API whose calls end with ctx.
func (n *Node) Management(ctx context.Context) *rabbithole.Client {
	api, _ := rabbithole.NewTLSClient("http://"+n.ManagementAddr, n.cluster.Username, n.cluster.Password, boundTransport{ctx}) // the address came from Docker
	api.SetTimeout(time.Minute)
	return api
}

// boundTransport gives rabbit-hole, which takes none, a context. It uses no proxy.
type boundTransport struct{ ctx context.Context }

func (t boundTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(request.Context())
	context.AfterFunc(t.ctx, cancel)
	return (&http.Transport{}).RoundTrip(request.WithContext(ctx))
}
