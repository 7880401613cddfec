// Package syzbottest serves, on loopback, a dashboard that behaves as syzbot's public API does,
// and the git repositories that it names.
package syzbottest

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/stretchr/testify/require"
)

// Bug is an open bug.
type Bug struct {
	Title      string
	Subsystems []string
	// Cause is the commit that a bisection found.
	Cause string
	// FixedBy is the title of its fix, if it has one.
	FixedBy string
	Crashes []Crash
	// Status, if set, is what the bug's page answers with instead.
	Status int
	// Stage changes the bug's address, as a move out of moderation does.
	Stage int
}

// Crash holds the texts that the dashboard links to. Title is the bug's, unless it is set.
type Crash struct{ Title, Git, Commit, Report, Config, C, Syz, Options string }

// Request records a request to the dashboard.
type Request struct {
	URI  string
	Time time.Time
}

// Server is a dashboard with the one namespace "upstream".
type Server struct {
	*httptest.Server
	t   require.TestingT
	mux *http.ServeMux

	mu       sync.Mutex
	bugs     []Bug
	texts    map[string]string
	refusals []int
	requests []Request
}

// New starts a dashboard with no bugs. The caller closes it.
func New(t require.TestingT) *Server {
	s := &Server{t: t, mux: http.NewServeMux(), texts: map[string]string{}}
	s.mux.HandleFunc("/", s.dashboard)
	s.Server = httptest.NewServer(s.mux)
	return s
}

// Git serves a repository under a name, and returns its URL.
func (s *Server) Git(name, dir string) string {
	git, err := exec.LookPath("git")
	require.NoError(s.t, err)
	root := "/git/" + name
	s.mux.Handle(root+"/", &cgi.Handler{
		Path: git, Args: []string{"http-backend"}, Root: root,
		Env: []string{"GIT_PROJECT_ROOT=" + dir, "GIT_HTTP_EXPORT_ALL=1"},
	})
	return s.URL + root
}

// Set replaces the open bugs.
func (s *Server) Set(bugs ...Bug) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.bugs = bugs
}

// Refuse answers the next requests with these statuses.
func (s *Server) Refuse(statuses ...int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refusals = statuses
}

// Requests returns the requests that the dashboard has received.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Address returns a bug's page.
func (s *Server) Address(bug Bug) string { return s.URL + bug.link() }

func (b Bug) link() string {
	return fmt.Sprintf("/bug?extid=%.10x", sha256.Sum256(fmt.Append(nil, b.Title, b.Stage)))
}

func (s *Server) dashboard(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, Request{r.RequestURI, time.Now()})
	link := r.URL.Path + "?extid=" + r.FormValue("extid")
	bugIndex := slices.IndexFunc(s.bugs, func(b Bug) bool { return b.link() == link })
	content, isText := s.texts[r.FormValue("x")]
	switch {
	case len(s.refusals) > 0:
		refuse(w, s.refusals[0])
		s.refusals = s.refusals[1:]
	case r.URL.Path == "/text" && isText:
		fmt.Fprint(w, content)
	case r.URL.Path == "/text":
		refuse(w, http.StatusBadRequest)
	case r.URL.Path != "/upstream" && bugIndex < 0:
		refuse(w, http.StatusNotFound)
	case r.FormValue("json") != "1":
		fmt.Fprint(w, "<!doctype html><p>A page for people.")
	case bugIndex < 0:
		_ = json.NewEncoder(w).Encode(s.list(r)) // it fails only if the client has gone
	case s.bugs[bugIndex].Status != 0:
		refuse(w, s.bugs[bugIndex].Status)
	default:
		_ = json.NewEncoder(w).Encode(s.page(s.bugs[bugIndex])) // it fails only if the client has gone
	}
}

func refuse(w http.ResponseWriter, status int) {
	if status == http.StatusTemporaryRedirect {
		w.Header().Set("Location", "/login")
	}
	w.WriteHeader(status)
	fmt.Fprint(w, "<!doctype html><p>No.")
}

type bugReply struct {
	Version int                 `json:"version"`
	Title   string              `json:"title,omitempty"`
	Cause   map[string]string   `json:"cause-commit,omitempty"`
	Fixes   []map[string]string `json:"fix-commits,omitempty"`
	Crashes []map[string]string `json:"crashes,omitempty"`
}

type listReply struct {
	Version int `json:"version"`
	// Bugs has a capital in JSON too, and is null when there are none.
	Bugs []map[string]string
}

func (s *Server) list(r *http.Request) listReply {
	list := listReply{Version: 1}
	for _, bug := range s.bugs {
		lacksLabel := slices.ContainsFunc(r.Form["label"], func(label string) bool {
			subsystem, known := strings.CutPrefix(label, "subsystems:")
			return !known || !slices.Contains(bug.Subsystems, subsystem)
		})
		hasReproducer := slices.ContainsFunc(bug.Crashes, func(c Crash) bool { return c.C+c.Syz != "" })
		if !lacksLabel && (hasReproducer || r.FormValue("with_repro") == "") {
			list.Bugs = append(list.Bugs, map[string]string{"title": bug.Title, "link": bug.link()})
		}
	}
	return list
}

func (s *Server) page(bug Bug) bugReply {
	page := bugReply{Version: 1, Title: bug.Title}
	if bug.Cause != "" {
		page.Cause = map[string]string{"hash": bug.Cause, "title": "the bisected commit"}
	}
	if bug.FixedBy != "" {
		page.Fixes = []map[string]string{{"title": bug.FixedBy}}
	}
	for _, crash := range bug.Crashes {
		entry := map[string]string{
			"title":                cmp.Or(crash.Title, bug.Title),
			"repro-opts":           crash.Options,
			"kernel-source-git":    cmp.Or(crash.Git, s.URL+"/git/none"),
			"kernel-source-commit": crash.Commit,
		}
		link := func(field, tag, content string) {
			if content == "" {
				return
			}
			id := fmt.Sprintf("%.7x", sha256.Sum256([]byte(content)))
			s.texts[id] = content
			entry[field] = "/text?tag=" + tag + "&x=" + id
		}
		link("crash-report-link", "CrashReport", crash.Report)
		link("kernel-config", "KernelConfig", crash.Config)
		link("syz-reproducer", "ReproSyz", crash.Syz)
		if crash.C != "" {
			link("c-reproducer", "ReproC", "// "+s.URL+"/bug\n"+crash.C)
		}
		page.Crashes = append(page.Crashes, entry)
	}
	return page
}
