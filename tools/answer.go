package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/code-researcher/code-researcher/internal/text"
)

// Action is one request of the model's. Numbers arrive as strings. Actions lists those that there are.
type Action struct {
	Name string
	Args []string
}

// Scope says what the research is about, so that near results come first, and how much to show.
type Scope struct {
	Open   []string         // the files open in memory
	Marked map[string][]int // the report's files and lines

	Results      int // matches, definitions or commits in an answer; 0 means 5
	ContextLines int // on each side of a match; 0 means 2, and below 0 none
	CommitLines  int // of each commit; 0 means 100
}

// Answer is the result of an action. It is always of bounded size.
type Answer struct {
	Text        string // what the model reads, apart from Definitions
	Definitions []Definition
	Matches     []Match  // the lines that Text shows
	Commits     []Commit // the commits that Text shows
	Excerpt     *Excerpt // the lines that Text lists, if they were asked for by number
	More        bool     // whether results were left out
}

// Definition is a whole function, type, macro or variable.
type Definition struct {
	File, Name, Kind string // Name is unqualified
	Line             int    // where the name that was asked for stands
	Start, End       int    // counted from 1; End is included, and so is a return type above the name
	Listing          string // a heading, then numbered lines, with the report's lines marked
	Cut              bool   // whether the listing leaves lines out
}

// Contains reports whether a listing shows all of another definition, as a class's shows its constructor.
func (d Definition) Contains(inner Definition) bool {
	return d.File == inner.File && !d.Cut && d.Start <= inner.Start && inner.End <= d.End
}

// Excerpt is a run of a file's lines, with both ends included.
type Excerpt struct {
	File     string // as the repository spells it
	From, To int
}

// Match is a line that a search found.
type Match struct {
	File   string
	Line   int
	Text   string
	Within string // the name of the enclosing definition, if there is one
}

// Commit is a commit that a search found.
type Commit struct {
	ID, Date, Author, Subject string
}

// BadAction is a mistake of the model's. Its message says how to do better.
type BadAction struct{ Message string }

func (e *BadAction) Error() string { return e.Message }

const (
	// maxQuote bounds an argument of the model's that a message repeats.
	maxQuote = 200
	// maxMessage bounds the whole message of a BadAction.
	maxMessage = 1000
)

func badAction(format string, args ...any) error {
	return &BadAction{text.Clip(fmt.Sprintf(format, args...), maxMessage)}
}

// request is one action in progress.
type request struct {
	*Searcher
	tree      *tree
	scope     Scope
	proximity *proximity
}

func (s *Searcher) newRequest(t *tree, scope Scope) *request {
	return &request{Searcher: s, tree: t, scope: scope, proximity: newProximity(scope)}
}

// reportedLines returns the lines of a file that the crash report names.
func (r *request) reportedLines(file int) []int { return r.scope.Marked[r.tree.paths[file]] }

// actionTimeout ends a pattern whose DFA explodes, or a blame through a vast history.
const actionTimeout = 2 * time.Minute

// Do carries out an action. The error is a *BadAction if the action itself is at fault.
func (s *Searcher) Do(ctx context.Context, action Action, scope Scope) (Answer, error) {
	spec, err := checkSearch(action)
	if err != nil {
		return Answer{}, err
	}
	var answer Answer
	err = s.withTree(ctx, func(t *tree) (err error) {
		actionCtx, cancel := context.WithTimeout(ctx, actionTimeout)
		defer cancel()
		answer, err = spec.search(s.newRequest(t, scope.withDefaults()), actionCtx, action.Args)
		if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
			return badAction("%s was stopped after %v; ask for something narrower", action.Name, actionTimeout)
		}
		return err
	})
	if err != nil {
		return Answer{}, err
	}
	// The text holds paths, which need not be UTF-8.
	answer.Text = text.Decode([]byte(strings.TrimSpace(answer.Text)))
	return answer, nil
}

func (s Scope) withDefaults() Scope {
	s.Results = cmp.Or(max(0, s.Results), 5)
	s.ContextLines = min(max(0, cmp.Or(s.ContextLines, 2)), maxListingLines)
	s.CommitLines = cmp.Or(max(0, s.CommitLines), 100)
	return s
}

// prefixArg returns the optional second argument, a path prefix, or nothing.
func prefixArg(args []string) string {
	if len(args) < 2 {
		return ""
	}
	return args[1]
}
