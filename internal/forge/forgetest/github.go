package forgetest

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

type repository struct {
	ID            int    `json:"id"`
	FullName      string `json:"full_name"`
	Private       bool   `json:"private,omitempty"`
	Visibility    string `json:"visibility,omitempty"`
	DefaultBranch string `json:"default_branch"`
	CloneURL      string `json:"clone_url"`
}

type pullEnd struct {
	Ref  string     `json:"ref"`
	Repo repository `json:"repo"`
}

type pull struct {
	Number   int     `json:"number"`
	HTMLURL  string  `json:"html_url"`
	State    string  `json:"state"`
	MergedAt *string `json:"merged_at"`
	Title    string  `json:"title"`
	Body     string  `json:"body"`
	Draft    bool    `json:"draft"`
	Head     pullEnd `json:"head"`
	Base     pullEnd `json:"base"`
}

func (s *Server) routeGitHub(mux *http.ServeMux) {
	route := func(method, rest string, handle func(http.ResponseWriter, *http.Request, *Project)) {
		mux.HandleFunc(method+" /api/v3/repos/{owner}/{name}"+rest, func(w http.ResponseWriter, r *http.Request) {
			p := s.find(func(p *Project) bool { return p.path == r.PathValue("owner")+"/"+r.PathValue("name") })
			if p == nil {
				refuse(w, http.StatusNotFound, "Not Found")
				return
			}
			handle(w, r, p)
		})
	}
	route("GET", "", func(w http.ResponseWriter, _ *http.Request, p *Project) {
		respond(w, http.StatusOK, p.repository())
	})
	route("GET", "/pulls", s.listPulls)
	route("POST", "/pulls", s.createPull)
	route("PATCH", "/pulls/{number}", s.updatePull)
}

func (s *Server) listPulls(w http.ResponseWriter, r *http.Request, p *Project) {
	state := cmp.Or(r.FormValue("state"), "open")
	found := []pull{}
	for _, request := range slices.Backward(s.requests) {
		head := request.Source.owner() + ":" + request.Branch
		shown := s.pull(request)
		wanted := cmp.Or(r.FormValue("head"), head)
		if request.Target == p && wanted == head && (state == "all" || state == shown.State) {
			found = append(found, shown)
		}
	}
	respond(w, http.StatusOK, found)
}

func (s *Server) createPull(w http.ResponseWriter, r *http.Request, p *Project) {
	var in struct {
		Title, Body, Head, Base string
		Draft                   bool
	}
	if !decode(w, r, &in) {
		return
	}
	request := Request{
		Title: in.Title, Body: in.Body, Branch: in.Head, Base: in.Base, Draft: in.Draft, Source: p, Target: p,
	}
	if owner, branch, found := strings.Cut(in.Head, ":"); found {
		request.Source = s.find(func(p *Project) bool { return p.owner() == owner })
		request.Branch = branch
	}
	added := s.add(request)
	if added == nil {
		refuse(w, http.StatusUnprocessableEntity, "Validation Failed")
		return
	}
	respond(w, http.StatusCreated, s.pull(*added))
}

func (s *Server) updatePull(w http.ResponseWriter, r *http.Request, p *Project) {
	request := s.numbered(w, r, p)
	var in struct{ Title, Body string }
	if request == nil || !decode(w, r, &in) {
		return
	}
	request.Title = cmp.Or(in.Title, request.Title)
	request.Body = cmp.Or(in.Body, request.Body)
	respond(w, http.StatusOK, s.pull(*request))
}

// numbered returns the request that a call's path names, or else answers the call.
func (s *Server) numbered(w http.ResponseWriter, r *http.Request, p *Project) *Request {
	n, err := strconv.Atoi(r.PathValue("number"))
	if err != nil || n < 1 || n > len(s.requests) || s.requests[n-1].Target != p {
		refuse(w, http.StatusNotFound, "Not Found")
		return nil
	}
	return &s.requests[n-1]
}

func (s *Server) pull(r Request) pull {
	shown := pull{
		Number: r.Number, HTMLURL: fmt.Sprintf("%s/%s/pull/%d", s.URL, r.Target.path, r.Number),
		State: r.State, Title: r.Title, Body: r.Body, Draft: r.Draft,
		Head: pullEnd{r.Branch, r.Source.repository()}, Base: pullEnd{r.Base, r.Target.repository()},
	}
	if r.State == "merged" {
		shown.State = "closed"
		shown.MergedAt = new("2026-01-31T09:15:00Z")
	}
	return shown
}

func (p *Project) repository() repository {
	return repository{
		ID: p.id, FullName: p.path, DefaultBranch: "main", CloneURL: p.URL,
		Visibility: p.visibility, Private: p.visibility == "private" || p.visibility == "internal",
	}
}

func (p *Project) owner() string {
	owner, _, _ := strings.Cut(p.path, "/")
	return owner
}
