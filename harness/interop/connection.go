package interop

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/stoat-harness/stoat/harness/client"
	"github.com/stoat-harness/stoat/harness/wire"
)

// connection speaks AMQP frame by frame, on one channel, so that no library stands between a value and its bytes.
type connection struct {
	socket   net.Conn
	frames   *wire.Reader
	frameMax int
	version  string // the broker's
}

// refusal is the broker's reason for closing the channel or the connection.
type refusal string

func (r refusal) Error() string { return string(r) }

func dial(ctx context.Context, broker client.Broker) (*connection, error) {
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(broker.Host, strconv.Itoa(broker.Port)))
	if err != nil {
		return nil, err
	}
	c := &connection{socket: socket, frames: wire.NewReader(socket)}
	if err := c.handshake(broker); err != nil {
		_ = socket.Close()
		return nil, err
	}
	return c, nil
}

func (c *connection) handshake(broker client.Broker) error {
	if err := c.write([]byte(wire.ProtocolHeader)); err != nil {
		return err
	}
	start, err := c.await(wire.ConnectionStart)
	if err != nil {
		return err
	}
	arguments := start.Arguments()
	arguments.Short() // the protocol's version
	version, _ := arguments.Table().Get("version")
	c.version = fmt.Sprint(version)

	login := wire.NewMethod(wire.ConnectionStartOk).Table(wire.Table{{Name: "connection_name", Value: "interop-reference"}}).
		ShortString("PLAIN").LongString("\x00" + broker.Username + "\x00" + broker.Password).ShortString("en_US")
	tune, err := c.callOn(0, login, wire.ConnectionTune)
	if err != nil {
		return err
	}
	arguments = tune.Arguments()
	channelMax, frameMax := arguments.Short(), arguments.Long()
	if c.frameMax = int(frameMax); frameMax == 0 {
		c.frameMax = wire.MaxPayload
	}
	if _, err := c.callOn(0, wire.NewMethod(wire.ConnectionTuneOk).Short(channelMax).Long(frameMax).Short(0)); err != nil {
		return err
	}
	if _, err := c.callOn(0, wire.NewMethod(wire.ConnectionOpen).ShortString(broker.VHost).ShortString("").Octet(0), wire.ConnectionOpenOk); err != nil {
		return err
	}
	if _, err := c.call(wire.NewMethod(wire.ChannelOpen).ShortString(""), wire.ChannelOpenOk); err != nil {
		return err
	}
	_, err = c.call(wire.NewMethod(wire.ConfirmSelect).Octet(0), wire.ConfirmSelectOk)
	return err
}

func (c *connection) close() {
	_, _ = c.callOn(0, wire.NewMethod(wire.ConnectionClose).Short(200).ShortString("").Long(0))
	_ = c.socket.Close()
}

// write also starts the time in which the answer must come.
func (c *connection) write(frames []byte) error {
	if err := c.socket.SetDeadline(time.Now().Add(patience)); err != nil {
		return err
	}
	_, err := c.socket.Write(frames)
	return err
}

func (c *connection) call(method *wire.Encoder, answers ...wire.Method) (wire.Frame, error) {
	return c.callOn(1, method, answers...)
}

// callOn sends a method and, if any answers are given, waits for one of them.
func (c *connection) callOn(channel uint16, method *wire.Encoder, answers ...wire.Method) (wire.Frame, error) {
	frame, err := method.Frame(wire.MethodFrame, channel)
	if err == nil {
		err = c.write(frame)
	}
	if err != nil || len(answers) == 0 {
		return nil, err
	}
	return c.await(answers...)
}

func (c *connection) await(answers ...wire.Method) (wire.Frame, error) {
	frame, err := c.frames.Next()
	switch {
	case err != nil:
		return nil, fmt.Errorf("waiting for the method %v: %w", answers, err)
	case slices.Contains(answers, frame.Method()):
		return frame, nil
	case frame.Method() == wire.ChannelClose || frame.Method() == wire.ConnectionClose:
		arguments := frame.Arguments()
		arguments.Short()
		return nil, refusal(arguments.ShortString())
	}
	return nil, fmt.Errorf("the broker sent the method %v in place of %v", frame.Method(), answers)
}

// publish returns once the broker has confirmed.
func (c *connection) publish(exchange, key string, header wire.Frame, body []byte) error {
	if _, err := c.call(wire.NewMethod(wire.BasicPublish).Short(0).ShortString(exchange).ShortString(key).Octet(0)); err != nil {
		return err
	}
	frames := append(make([]byte, 0, len(header)+len(body)+len(body)/256+wire.FrameOverhead), header...)
	for part := range slices.Chunk(body, c.frameMax-wire.FrameOverhead) {
		frames = wire.AppendFrame(frames, wire.BodyFrame, 1, part)
	}
	if err := c.write(frames); err != nil {
		return err
	}
	_, err := c.await(wire.BasicAck)
	return err
}

// delivery is a message as the broker wrote it.
type delivery struct {
	tag           uint64
	exchange, key string
	header        wire.ContentHeader
	malformed     error // in the header
	body          []byte
}

// get takes a message that is known to be there, and leaves it unacknowledged.
func (c *connection) get(queue string) (d delivery, err error) {
	frame, err := c.call(wire.NewMethod(wire.BasicGet).Short(0).ShortString(queue).Octet(0), wire.BasicGetOk)
	if err != nil {
		return d, err
	}
	arguments := frame.Arguments()
	d.tag = arguments.LongLong()
	arguments.Octet() // redelivered
	d.exchange, d.key = string(arguments.ShortString()), string(arguments.ShortString())
	if frame, err = c.frames.Next(); err != nil {
		return d, err
	}
	content := wire.NewDecoder(frame.Payload())
	d.header = content.ContentHeader()
	d.malformed = content.Err()
	for uint64(len(d.body)) < d.header.BodySize {
		if frame, err = c.frames.Next(); err != nil {
			return d, err
		}
		d.body = append(d.body, frame.Payload()...)
	}
	return d, nil
}

// reject drops a message, or sends it to its queue's dead-letter exchange.
func (c *connection) reject(d delivery) error {
	_, err := c.call(wire.NewMethod(wire.BasicReject).LongLong(d.tag).Octet(0))
	return err
}
