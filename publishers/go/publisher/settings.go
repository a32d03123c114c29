package publisher

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"time"
)

// Settings is what the environment tells a client.
type Settings struct {
	Name     string
	Queue    string
	Prefetch int

	host, username, password, vhost string
	port                            int
	heartbeat                       time.Duration

	httpHost string
	httpPort int

	eventsFile, portFile string
	epoch                time.Time
}

// Harnessed says whether the harness started this client.
func (s Settings) Harnessed() bool { return s.portFile != "" }

func readSettings(role string, defaultPort int) (Settings, error) {
	var problems error
	text := func(name, fallback string) string { return cmp.Or(strings.TrimSpace(os.Getenv(name)), fallback) }
	number := func(name string, fallback, least, most int) int {
		given := text(name, strconv.Itoa(fallback))
		value, err := strconv.Atoi(given)
		if err != nil || value < least || value > most {
			problems = errors.Join(problems, fmt.Errorf("%s must be a whole number from %d to %d, not %q", name, least, most, given))
		}
		return value
	}
	now := int(time.Now().UnixMicro())
	settings := Settings{
		Queue:      text("QUEUE", "publisher"),
		Prefetch:   number("PREFETCH", 100, 1, math.MaxUint16),
		host:       text("RABBIT_HOST", "127.0.0.1"),
		port:       number("RABBIT_PORT", 5672, 1, math.MaxUint16),
		username:   text("RABBIT_USERNAME", "guest"),
		password:   cmp.Or(os.Getenv("RABBIT_PASSWORD"), "guest"),
		vhost:      text("RABBIT_VHOST", "/"),
		heartbeat:  time.Duration(number("RABBIT_HEARTBEAT", 10, 1, math.MaxUint16)) * time.Second,
		httpHost:   text("HTTP_HOST", "127.0.0.1"),
		httpPort:   number("PORT", defaultPort, 0, math.MaxUint16),
		Name:       text("STOAT_CLIENT", fmt.Sprintf("go-%s-%x", role, now)),
		eventsFile: text("STOAT_EVENTS", os.DevNull),
		portFile:   text("STOAT_PORT_FILE", ""),
		epoch:      time.UnixMicro(int64(number("STOAT_EPOCH", now, 0, 1<<53))),
	}
	return settings, problems
}
