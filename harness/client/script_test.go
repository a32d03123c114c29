package client

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	. "github.com/onsi/gomega"
)

func TestAScriptGetsEachReleaseInAFolderOfItsOwn(t *testing.T) {
	g := NewWithT(t)
	_, calls := fakeTools(t)
	runtimes := &Runtimes{dir: t.TempDir()}
	dirs := map[string]bool{}
	for _, releases := range [][]string{nil, {"amqplib@0.10.5"}, {"amqplib@0.10.6"}, {"../../amqplib"}} {
		command, err := runtimes.Script(t.Context(), Node, "", releases...)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(command.Dir).To(HavePrefix(runtimes.dir + "/"))
		dirs[command.Dir] = true
	}
	g.Expect(dirs).To(HaveLen(4))
	g.Expect(calls()).To(Equal([]string{"npm", "npm", "npm"}))

	modules := filepath.Join(runtimes.dir, "releases", "amqplib@0.10.5", "node_modules")
	g.Expect(os.CopyFS(modules, fstest.MapFS{".package-lock.json": {}})).To(Succeed())
	g.Expect(runtimes.Script(t.Context(), Node, "", "amqplib@0.10.5")).NotTo(BeNil())
	g.Expect(calls()).To(HaveLen(3), "a release that is in place needs no npm")

	g.Expect(runtimes.Script(t.Context(), Python, "", "pika@1.0.0")).Error().To(MatchError(ContainSubstring("only a Node script")))
	g.Expect(runtimes.Script(t.Context(), Go, "")).Error().To(MatchError(ContainSubstring("not go")))
}
