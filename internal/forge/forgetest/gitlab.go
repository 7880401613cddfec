package forgetest

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

type gitLabProject struct {
	ID            int    `json:"id"`
	Path          string `json:"path_with_namespace"`
	Visibility    string `json:"visibility,omitempty"`
	DefaultBranch string `json:"default_branch"`
	CloneURL      string `json:"http_url_to_repo"`
}

// merge is a merge request, both as it is sent and as it is shown.
type merge struct {
	// ID counts over the whole server, and is of no use in a path.
	ID              int    `json:"id"`
	IID             int    `json:"iid"`
	WebURL          string `json:"web_url"`
	State           string `json:"state"`
	Title           string `json:"title"`
	Description     string `json:"description"`
	Draft           bool   `json:"draft"`
	SourceBranch    string `json:"source_branch"`
	TargetBranch    string `json:"target_branch"`
	SourceProjectID int    `json:"source_project_id"`
	TargetProjectID int    `json:"target_project_id"`
}

func (s *Server) routeGitLab(mux *http.ServeMux) {
	route := func(method, rest string, handle func(http.ResponseWriter, *http.Request, *Project)) {
		mux.HandleFunc(method+" /api/v4/projects/{id}"+rest, func(w http.ResponseWriter, r *http.Request) {
			id := r.PathValue("id")
			p := s.find(func(p *Project) bool { return p.path == id || strconv.Itoa(p.id) == id })
			if p == nil {
				refuse(w, http.StatusNotFound, "404 Project Not Found")
				return
			}
			handle(w, r, p)
		})
	}
	route("GET", "", func(w http.ResponseWriter, _ *http.Request, p *Project) {
		respond(w, http.StatusOK, gitLabProject{p.id, p.path, p.visibility, "main", p.URL})
	})
	route("GET", "/merge_requests", s.listMerges)
	route("POST", "/merge_requests", s.createMerge)
	route("PUT", "/merge_requests/{number}", s.updateMerge)
}

func (s *Server) listMerges(w http.ResponseWriter, r *http.Request, p *Project) {
	state := cmp.Or(r.FormValue("state"), "all")
	found := []merge{}
	for _, request := range slices.Backward(s.requests) {
		branch := cmp.Or(r.FormValue("source_branch"), request.Branch)
		shown := s.merge(request)
		if request.Target == p && branch == request.Branch && (state == "all" || state == shown.State) {
			found = append(found, shown)
		}
	}
	respond(w, http.StatusOK, found)
}

// createMerge is called on the project that has the branch.
func (s *Server) createMerge(w http.ResponseWriter, r *http.Request, source *Project) {
	var in merge
	if !decode(w, r, &in) {
		return
	}
	added := s.add(Request{
		Title: in.Title, Body: in.Description, Branch: in.SourceBranch, Base: in.TargetBranch, Draft: isDraft(in.Title),
		Source: source, Target: s.find(func(p *Project) bool { return p.id == cmp.Or(in.TargetProjectID, source.id) }),
	})
	if added == nil {
		refuse(w, http.StatusConflict, "Cannot create the merge request")
		return
	}
	respond(w, http.StatusCreated, s.merge(*added))
}

func (s *Server) updateMerge(w http.ResponseWriter, r *http.Request, p *Project) {
	request := s.numbered(w, r, p)
	var in merge
	if request == nil || !decode(w, r, &in) {
		return
	}
	request.Title = cmp.Or(in.Title, request.Title)
	request.Body = cmp.Or(in.Description, request.Body)
	request.Draft = isDraft(request.Title)
	respond(w, http.StatusOK, s.merge(*request))
}

func isDraft(title string) bool { return strings.HasPrefix(title, "Draft:") }

func (s *Server) merge(r Request) merge {
	return merge{
		ID: 1000 + r.Number, IID: r.Number,
		WebURL: fmt.Sprintf("%s/%s/-/merge_requests/%d", s.URL, r.Target.path, r.Number),
		State:  strings.Replace(r.State, "open", "opened", 1), Title: r.Title, Description: r.Body, Draft: r.Draft,
		SourceBranch: r.Branch, TargetBranch: r.Base, SourceProjectID: r.Source.id, TargetProjectID: r.Target.id,
	}
}
