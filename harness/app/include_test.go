//go:build docker

package app_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/stoat-harness/stoat/harness/app"
)

func TestDockerComposeFetchesNoRemoteFile(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	var requests atomic.Int32
	host := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { requests.Add(1); http.NotFound(w, r) }))
	defer host.Close()
	const services = "services:\n  mq: {image: mq}\n  api:\n    image: api\n    command:\n      - run\n      - github.com/shop/api\n"
	for name, content := range map[string]string{
		"local.yaml": services, "outer.yaml": "include: [inner.yaml]\n" + services, "inner.yaml": "include: ['" + host.URL + "/shop.git#main']\n",
		"artifact.yaml": "include: ['oci://" + host.Listener.Addr().String() + "/shop:1']\n",
	} {
		g.Expect(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600)).To(Succeed())
	}
	for _, name := range []string{"inner.yaml", "outer.yaml", "artifact.yaml"} {
		g.Expect(app.LoadProject(t.Context(), filepath.Join(dir, name), "mq")).Error().To(MatchError(ContainSubstring("use a local copy")), name)
	}
	g.Expect(requests.Load()).To(BeZero())
	g.Expect(app.LoadProject(t.Context(), filepath.Join(dir, "local.yaml"), "mq")).Error().NotTo(HaveOccurred(), "an argument is no include")
}
