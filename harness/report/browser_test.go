//go:build browser

package report_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

// The report may run no script, so a page around it looks at it on a dark phone and a light desktop.
const probePage = `<!doctype html><link rel="icon" href="data:,">
<iframe src="report.html" width="360" height="700" style="color-scheme: dark"></iframe>
<iframe src="report.html" width="1280" height="720" style="color-scheme: light"></iframe>
<script>onload = () => {
  const seen = [...document.querySelectorAll("iframe")].map(frame => {
    const page = frame.contentDocument, one = s => page.querySelector(s), all = s => [...page.querySelectorAll(s)];
    const facts = {
      answer: one("h1").innerText, cause: one(".problems a").getBoundingClientRect().top < frame.height,
      dark: +getComputedStyle(page.body).backgroundColor.match(/\d+/)[0] < 128,
      drawn: one(".chart .confirms path[id]").getBoundingClientRect().width > frame.width / 2,
      text: page.body.innerText.includes("<img src=/hit>"), ran: "hit" in window,
    };
    all("details").forEach(details => details.open = true);
    facts.fits = page.documentElement.scrollWidth <= frame.width;
    one("#only-good").click();
    facts.filtered = all(".card").filter(card => card.checkVisibility()).map(card => card.querySelector(".name").innerText);
    return facts;
  });
  document.body.textContent = JSON.stringify(seen);
}</script>`

func TestThePageInChromium(t *testing.T) {
	chromium, err := exec.LookPath("chromium")
	must(t, err)
	dir := folderSaying(t, hostile)
	put(t, dir, "probe.html", probePage)
	var asked sync.Map
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.Store(r.URL.Path, true)
		http.FileServer(http.Dir(dir)).ServeHTTP(w, r)
	}))
	defer server.Close()

	flags := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--user-data-dir=" + t.TempDir(), "--dump-dom",
	}
	if os.Geteuid() == 0 {
		flags = append(flags, "--no-sandbox") // Chromium does not start as root without it
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	dom, err := exec.CommandContext(ctx, chromium, append(flags, server.URL+"/probe.html")...).Output()
	must(t, err)

	const both = `"answer":"No violated","cause":true,"drawn":true,"text":true,"ran":false,"fits":true,"filtered":["fine"]`
	_, seen := parsed(t, string(dom))
	NewWithT(t).Expect(seen).To(MatchJSON(`[{"dark":true,` + both + `},{"dark":false,` + both + `}]`))
	for path := range asked.Range {
		NewWithT(t).Expect(path).To(BeElementOf("/probe.html", "/report.html"))
	}
}
