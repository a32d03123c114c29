package client

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	. "github.com/onsi/gomega"
)

// fakeTools is a PATH whose node, npm and python3 only note that they were called.
func fakeTools(t *testing.T) (bin string, calls func() []string) {
	bin = t.TempDir()
	log := filepath.Join(bin, "calls")
	library := filepath.Join(bin, "library")
	for name, script := range map[string]string{
		"npm":  `: > ` + library,
		"node": `echo '[["amqplib","1.0.0","` + library + `"]]'`,
		"python3": `case $2 in
			venv) /bin/mkdir -p "$3/bin" && /bin/cp "$0" "$3/bin/python" ;;
			-c) echo '[["pika","2.0.0","` + library + `"]]' ;;
		esac`,
	} {
		script = "#!/bin/sh\necho " + name + " >> " + log + "\n" + script + "\n"
		NewWithT(t).Expect(os.WriteFile(filepath.Join(bin, name), []byte(script), 0o755)).To(Succeed())
	}
	t.Setenv("PATH", bin)
	return bin, func() []string {
		content, _ := os.ReadFile(log)
		return strings.Fields(string(content))
	}
}

func TestSetupInstallsOnce(t *testing.T) {
	g := NewWithT(t)
	bin, calls := fakeTools(t)
	cache := t.TempDir()
	var together sync.WaitGroup
	var errs [3]error
	for i := range errs {
		together.Go(func() { _, errs[i] = Setup(t.Context(), cache, nil) })
	}
	together.Wait()
	g.Expect(errs).To(BeZero())
	runtimes, err := Setup(t.Context(), cache, nil)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(calls()).To(Equal([]string{"npm", "node", "python3", "python3", "python3"}))
	g.Expect(runtimes.Libraries()).To(And(HaveKeyWithValue("amqplib", "1.0.0"), HaveKeyWithValue("pika", "2.0.0")))
	g.Expect(filepath.Join(runtimes.dir, "consumers", "python", "consumer.py")).To(BeARegularFile())

	g.Expect(os.Remove(filepath.Join(bin, "library"))).To(Succeed())
	g.Expect(Setup(t.Context(), cache, nil)).NotTo(BeNil())
	g.Expect(calls()).To(HaveLen(10), "a library that is gone is installed again")
}

func TestSetupNamesAMissingRuntimeEvenWithAFullCache(t *testing.T) {
	for _, runtime := range []string{"node", "npm", "python3"} {
		g := NewWithT(t)
		bin, _ := fakeTools(t)
		cache := t.TempDir()
		g.Expect(Setup(t.Context(), cache, nil)).NotTo(BeNil())
		g.Expect(os.Remove(filepath.Join(bin, runtime))).To(Succeed())
		g.Expect(Setup(t.Context(), cache, nil)).Error().To(MatchError(ContainSubstring(runtime + " is not on the PATH")))
	}
}

func TestFailedSetupKeepsTheCommandAndIsNotCached(t *testing.T) {
	g := NewWithT(t)
	bin, _ := fakeTools(t)
	g.Expect(os.WriteFile(filepath.Join(bin, "npm"), []byte("#!/bin/sh\necho no network >&2; exit 1\n"), 0o755)).To(Succeed())
	cache := t.TempDir()
	for range 2 {
		g.Expect(Setup(t.Context(), cache, nil)).Error().To(MatchError(And(ContainSubstring("`npm ci"), ContainSubstring("no network"))))
	}
}
