package git

import (
	"context"
	"strings"
)

// Branch is a branch's short name, and the commit at its tip.
type Branch struct{ Name, Commit string }

// DefaultBranches returns the project's default branch as this repository has it: its own copy, and origin's.
// Either may be missing.
func (r *Repo) DefaultBranches(ctx context.Context) ([]Branch, error) {
	for _, name := range []string{r.defaultName(ctx), "main", "master"} {
		var found []Branch
		for _, ref := range []struct{ folder, name string }{{"heads", name}, {"remotes", "origin/" + name}} {
			commit, exists, err := r.Find(ctx, "refs/"+ref.folder+"/"+ref.name)
			if err != nil {
				return nil, err
			}
			if exists {
				found = append(found, Branch{ref.name, commit})
			}
		}
		if len(found) > 0 {
			return found, nil
		}
	}
	return nil, nil
}

// defaultName returns the name that a clone has recorded for the default branch, if it has one.
func (r *Repo) defaultName(ctx context.Context) string {
	pointer := "refs/remotes/origin/HEAD"
	prefix := "refs/remotes/origin/"
	if r.Dir == r.CommonDir { // A bare repository's HEAD is not a person's choice of what to work on.
		pointer = "HEAD"
		prefix = "refs/heads/"
	}
	target, _ := r.Output(ctx, "symbolic-ref", "--quiet", pointer) // It fails if there is no such record.
	return strings.TrimPrefix(strings.TrimSpace(string(target)), prefix)
}
