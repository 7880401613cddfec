package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/activities/internal/prompts"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/text"
)

// givenReserve is the room, in tokens, that given files leave for the instructions and the headings.
const givenReserve = 2000

// listing is a file's numbered lines, and the line to keep in view if it must be cut.
type listing struct {
	path   string
	lines  []string
	focus  int
	tokens int
}

// givenFiles returns the files that the job shows at the outset, in the room that the rest of the opening leaves.
func (a *Agent) givenFiles(ctx context.Context, facts opening) ([]exhibit, error) {
	paths := slices.Clone(a.GivenFiles)
	focus := map[string]int{}
	for _, frame := range ownFrames(facts.Report) {
		if _, seen := focus[frame.File]; seen {
			continue
		}
		focus[frame.File] = frame.Line
		if a.GivenStack {
			paths = append(paths, frame.File)
		}
	}
	if len(paths) == 0 {
		return nil, nil
	}
	repo, err := a.Repository(ctx, a.Case)
	if err != nil {
		return nil, err
	}
	var listings []listing
	for i, path := range paths {
		if slices.Contains(paths[:i], path) {
			continue
		}
		content, err := repo.ReadFile(ctx, a.Case.Commit, path)
		if errors.Is(err, fs.ErrNotExist) {
			continue // The real fix adds this file.
		}
		if err != nil {
			return nil, err
		}
		listings = append(listings, newListing(path, content, focus[path]))
	}
	room := a.Settings.ContextTokens - givenReserve - model.Tokens(prompts.Render("opening.md", facts))
	return shareRoom(listings, room), nil
}

func newListing(path string, content []byte, focus int) listing {
	l := listing{path: path, focus: focus}
	for line := range strings.Lines(text.Printable(text.Decode(content))) {
		l.lines = append(l.lines, fmt.Sprintf("%d| %s", len(l.lines)+1, line))
	}
	l.tokens = model.Tokens(strings.Join(l.lines, ""))
	return l
}

// shareRoom gives each file an equal part of the room, and what a small file leaves over to the larger ones.
func shareRoom(listings []listing, room int) []exhibit {
	slices.SortStableFunc(listings, func(a, b listing) int { return cmp.Compare(a.tokens, b.tokens) })
	exhibits := make([]exhibit, len(listings))
	for i, l := range listings {
		exhibits[i] = l.cut(max(0, room) / (len(listings) - i))
		room -= model.Tokens(exhibits[i].Body)
	}
	return exhibits
}

// cut shows as many lines around the focus as fit in the room.
func (l listing) cut(room int) exhibit {
	shown := exhibit{Heading: l.path + ":", Body: strings.Join(l.lines, "")}
	count := len(l.lines)
	for tokens := l.tokens; tokens > room; tokens = model.Tokens(shown.Body) {
		count = min(count-1, count*room/tokens)
		from := max(0, min(l.focus-count/2, len(l.lines)-count))
		shown.Heading = fmt.Sprintf("%s, %d of its %d lines:", l.path, count, len(l.lines))
		shown.Body = strings.Join(l.lines[from:from+count], "")
	}
	return shown
}
