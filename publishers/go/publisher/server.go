package publisher

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"unicode"

	"github.com/julienschmidt/httprouter"

	"github.com/stoat-harness/stoat/publishers/contract"
)

func newRouter() *httprouter.Router {
	router := httprouter.New()
	router.RedirectTrailingSlash, router.RedirectFixedPath, router.HandleOPTIONS = false, false, false
	router.NotFound = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		answer(w, http.StatusNotFound, "no such path")
	})
	router.MethodNotAllowed = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		allowed := strings.Trim(strings.Replace(w.Header().Get("Allow"), http.MethodOptions, "", 1), ", ")
		w.Header().Set("Allow", allowed)
		answer(w, http.StatusMethodNotAllowed, "use "+allowed)
	})
	return router
}

// routeUndecoded routes on the path as it was sent, so that %2F does not end a segment.
func routeUndecoded(router http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case len(r.RequestURI) > contract.MaxTargetBytes:
			answer(w, http.StatusRequestURITooLong, "the path is longer than 8192 bytes")
		case strings.ContainsFunc(r.RequestURI, func(c rune) bool { return c > unicode.MaxASCII }):
			answer(w, http.StatusBadRequest, errEncoding.Error())
		default:
			r.URL.Path, _, _ = strings.Cut(r.RequestURI, "?")
			router.ServeHTTP(w, r)
		}
	})
}

func answer(w http.ResponseWriter, status int, text string) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, text) // the caller may have left
}

func (p *Program) serveHealth(describeRole func(*contract.Health)) {
	p.router.HandlerFunc(http.MethodGet, "/health", func(w http.ResponseWriter, _ *http.Request) {
		var health contract.Health
		p.Link.describe(&health)
		p.Outbox.describe(&health)
		describeRole(&health)
		p.Events.Flush() // whatever the answer counts is in the history, even if a kill follows
		w.Header().Set("Content-Type", "application/json")
		if !health.Connected {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_ = json.NewEncoder(w).Encode(health)
	})
}

// Control serves one of the harness's commands. A client that runs alone serves none.
func Control[Command any](p *Program, path string, obey func(Command) error) {
	if !p.Settings.Harnessed() {
		return
	}
	p.router.HandlerFunc(http.MethodPost, path, func(w http.ResponseWriter, r *http.Request) {
		var command Command
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, contract.MaxBodyBytes)).Decode(&command); err != nil {
			answer(w, http.StatusBadRequest, err.Error())
		} else if err := obey(command); err != nil {
			answer(w, http.StatusConflict, err.Error())
		} else {
			p.Events.Flush()
			answer(w, http.StatusOK, "OK")
		}
	})
}
