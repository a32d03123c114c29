package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/onsi/ginkgo/v2"

	"github.com/stoat-harness/stoat/harness/await"
	"github.com/stoat-harness/stoat/harness/client"
)

// Script is a short program that shows how a client library behaves by itself. It is judged by
// the lines that it prints, and its messages are not recorded.
type Script struct {
	run  *Run
	name string
}

// Script runs a program until the scenario ends. It finds the tap in AMQP_URL. See client.Runtimes.Script.
func (r *Run) Script(language client.Language, source string, releases ...string) *Script {
	ginkgo.GinkgoHelper()
	s := &Script{run: r, name: r.nameProcess(language.String() + "-script")}
	r.do("starting "+s.name, func(ctx context.Context) error {
		command, err := r.suite.Runtimes.Script(ctx, language, source, releases...)
		if err != nil {
			return err
		}
		command.Env = append(command.Environ(), "AMQP_URL="+r.uri(r.tap.Addr().String(), r.vhost))
		command.Stdout = r.folder.log(s.name)
		command.Stderr, command.SysProcAttr = command.Stdout, &syscall.SysProcAttr{Setpgid: true}
		if err := command.Start(); err != nil {
			return err
		}
		release := r.suite.Engine.Guard(command.Process.Pid)
		r.background.Go(func() {
			defer release()
			if err := command.Wait(); ctx.Err() == nil {
				r.abort(fmt.Errorf("%s ended unasked (%w): see its log", s.name, cmp.Or(err, errors.New("exit status 0"))))
			}
		})
		return nil
	})
	return s
}

// Await waits for a line that has some text.
func (s *Script) Await(text string) {
	ginkgo.GinkgoHelper()
	s.run.Await(fmt.Sprintf("%s to print %q", s.name, text), s.printed(text))
}

// ExpectWithin expects a line that has some text, within a time from now.
func (s *Script) ExpectWithin(limit time.Duration, what, text string) {
	ginkgo.GinkgoHelper()
	s.run.do("expecting that "+what, func(ctx context.Context) error {
		err := await.Until(ctx, limit, fmt.Sprintf("%q", text), s.printed(text))
		if err == nil || errors.Is(err, await.ErrTimeout) {
			s.run.Expect(what, err == nil, cmp.Or[any](err, s.name+" printed "+text))
			return nil
		}
		return err
	})
}

func (s *Script) printed(text string) func(context.Context) error {
	return func(context.Context) error {
		log, err := os.ReadFile(filepath.Join(s.run.folder.path, s.name+".log"))
		switch {
		case err != nil:
			return await.Hopeless(err)
		case !strings.Contains(string(log), text):
			return fmt.Errorf("%s printed %.500q", s.name, log)
		}
		return nil
	}
}
