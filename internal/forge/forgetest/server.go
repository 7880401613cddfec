// Package forgetest stands in for GitHub and GitLab on loopback. It follows their REST APIs as far as publishing
// uses them, and serves real repositories through git http-backend.
package forgetest

import (
	"encoding/json"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/git/gittest"
)

// The tokens that the server knows.
const (
	Token         = "token-that-may-write-7f3a"
	ReadOnlyToken = "token-that-may-read-91c4"
)

// Server is both forges at once: GitHub's API is at /api/v3, and GitLab's at /api/v4.
type Server struct {
	URL string

	t         *testing.T
	root      string
	mu        sync.Mutex
	projects  []*Project
	requests  []Request
	intercept func(http.ResponseWriter, *http.Request) bool
}

// Project is a repository on the server.
type Project struct {
	*gittest.Repo
	URL string

	id               int
	path, visibility string
}

// Request is a pull request or a merge request.
type Request struct {
	Number                    int
	Title, Body, Branch, Base string
	// State is open, closed or merged.
	State          string
	Draft          bool
	Source, Target *Project
}

// New starts a server with no projects.
func New(t *testing.T) *Server {
	s := &Server{t: t, root: t.TempDir()}
	program, err := exec.LookPath("git")
	require.NoError(t, err)
	backend := &cgi.Handler{Path: program, Args: []string{"http-backend"}, Env: []string{
		"GIT_PROJECT_ROOT=" + s.root, "GIT_HTTP_EXPORT_ALL=1", "GIT_CONFIG_NOSYSTEM=1", "REMOTE_USER=user",
	}}
	api := http.NewServeMux()
	s.routeGitHub(api)
	s.routeGitLab(api)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		intercept := s.intercept
		s.mu.Unlock()
		if (intercept != nil && intercept(w, r)) || !authorized(w, r) {
			return
		}
		if !strings.HasPrefix(r.URL.Path, "/api/") {
			backend.ServeHTTP(w, r)
			return
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		api.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// AddProject makes a project that holds the main branch of a repository. An empty visibility is not reported.
func (s *Server) AddProject(path, visibility string, from *gittest.Repo) *Project {
	dir := filepath.Join(s.root, path+".git")
	require.NoError(s.t, os.MkdirAll(dir, 0o755))
	repo := gittest.New(s.t, dir, "--bare", "--template=")
	repo.Git("fetch", "--quiet", from.Dir, "main:main")
	s.mu.Lock()
	defer s.mu.Unlock()
	p := &Project{
		Repo: repo, URL: s.URL + "/" + path + ".git", id: len(s.projects) + 1, path: path, visibility: visibility,
	}
	s.projects = append(s.projects, p)
	return p
}

// Requests returns all the requests, oldest first.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Edit changes a request, as a maintainer would.
func (s *Server) Edit(number int, change func(*Request)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.requests[number-1])
}

// Intercept shows each call to a function first, which returns true if it has answered.
func (s *Server) Intercept(intercept func(http.ResponseWriter, *http.Request) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercept = intercept
}

// authorized takes the token from where each service wants it. Like a careless proxy, it echoes a wrong one.
func authorized(w http.ResponseWriter, r *http.Request) bool {
	_, token, _ := r.BasicAuth()
	writes := strings.Contains(r.URL.String(), "git-receive-pack")
	if strings.HasPrefix(r.URL.Path, "/api/") {
		token = r.Header.Get("Private-Token") + strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		writes = r.Method != http.MethodGet
	}
	switch {
	case token != Token && token != ReadOnlyToken:
		refuse(w, http.StatusUnauthorized, "Bad credentials: "+token)
	case token == ReadOnlyToken && writes:
		refuse(w, http.StatusForbidden, "The token's scope is too narrow")
	default:
		return true
	}
	return false
}

func (s *Server) find(matches func(*Project) bool) *Project {
	if i := slices.IndexFunc(s.projects, matches); i >= 0 {
		return s.projects[i]
	}
	return nil
}

// add opens a request. It returns nil if a branch is missing, or if the same request is open already.
func (s *Server) add(r Request) *Request {
	same := func(other Request) bool {
		return other.State == "open" && other.Source == r.Source && other.Target == r.Target && other.Branch == r.Branch
	}
	if r.Title == "" || !r.Source.has(r.Branch) || !r.Target.has(r.Base) || slices.ContainsFunc(s.requests, same) {
		return nil
	}
	r.Number = len(s.requests) + 1
	r.State = "open"
	s.requests = append(s.requests, r)
	return &r
}

func (p *Project) has(branch string) bool {
	return p != nil && exec.Command("git", "-C", p.Dir, "show-ref", "--verify", "refs/heads/"+branch).Run() == nil
}

func respond[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client reports a broken answer
}

func refuse(w http.ResponseWriter, status int, message string) {
	respond(w, status, map[string]string{"message": message})
}

func decode[T any](w http.ResponseWriter, r *http.Request, into *T) bool {
	err := json.NewDecoder(r.Body).Decode(into)
	if err != nil {
		refuse(w, http.StatusBadRequest, err.Error())
	}
	return err == nil
}
