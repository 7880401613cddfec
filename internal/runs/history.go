package runs

import "github.com/code-researcher/code-researcher/internal/store"

// Bisection is what a run's search of the history came to. It sought the commit that began the crash, unless the
// crash had gone at the run's commit. Then it sought the one that ended it.
type Bisection struct {
	// Outcome, Commit and Candidates are those of the `bisect` command. There is no outcome if the search failed.
	Outcome    string   `json:"outcome,omitempty"`
	Summary    string   `json:"summary"`
	Commit     string   `json:"commit,omitempty"`
	Candidates []string `json:"candidates,omitempty"`
	// Proved means that the commit and each of its parents were built and run, and left no doubt.
	Proved bool `json:"proved,omitempty"`
	Builds int  `json:"builds"`
}

// Culprit is the commit that a patch's Fixes line names.
type Culprit struct {
	Commit
	// Proved means that a bisection found it. Otherwise it is the model's claim.
	Proved bool `json:"proved"`
	// Suspected is another commit, which the model named and the bisection has overruled.
	Suspected string `json:"suspected,omitempty"`
}

// Basis says in words what the Fixes line rests on.
func (c Culprit) Basis() string {
	switch {
	case !c.Proved:
		return "This is the model's claim, and was not proved."
	case c.Suspected != "":
		return "A bisection proved that the crash began there. The model blamed " + c.Suspected[:12] +
			", so the commit may only have uncovered an older bug."
	}
	return "A bisection proved that the crash began there."
}

// Backport is a commit of another branch, cherry-picked with no model.
type Backport struct {
	Commit
	// Onto is the commit that it was carried to.
	Onto string `json:"onto"`
	// Conflicts names the source files that it could not be merged into. There is then no verdict.
	Conflicts []string `json:"conflicts,omitempty"`
	// LeftOut names its other files that are not in the patch.
	LeftOut []string `json:"left_out,omitempty"`
	Verdict Verdict  `json:"verdict,omitempty"`
	Summary string   `json:"summary"`
	// Evidence and Mail are set if the patch was accepted. The mail has the commit's own author and message.
	Evidence string    `json:"evidence,omitempty"`
	Mail     store.Ref `json:"mail,omitempty"`
}

// Accepted reports whether there is a backport, and it ends the crash.
func (b *Backport) Accepted() bool { return b != nil && b.Verdict == Accepted }

// Offer returns the command that has a model finish a backport which did not go through by itself.
func (b *Backport) Offer() string {
	return "code-researcher fix CASE --backport " + b.ID[:12]
}
