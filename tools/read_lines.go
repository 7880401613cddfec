package tools

import (
	"context"
	"fmt"
	"strconv"
	"strings"
)

func (r *request) readLines(_ context.Context, args []string) (Answer, error) {
	file, err := r.tree.resolve(args[0])
	if err != nil {
		return Answer{}, err
	}
	path := r.tree.paths[file]
	from, fromErr := strconv.Atoi(strings.TrimSpace(args[1]))
	to, toErr := strconv.Atoi(strings.TrimSpace(args[2]))
	from = max(from, 1)
	if fromErr != nil || toErr != nil || to < from {
		const message = "read_lines needs a first and a last line number, such as read_lines(%q, 10, 60)"
		return Answer{}, badAction(message, path)
	}
	part := r.tree.text(file)
	if part.Label() != "" {
		return Answer{}, badAction("%s is %s, and cannot be read", path, part.Label())
	}
	// One line more than fits tells a listing that is cut from one that is whole.
	lines, err := part.Lines(from, from+min(to-from, maxListingLines))
	if err != nil {
		return Answer{}, err
	}
	if len(lines) == 0 {
		return Answer{}, badAction("%s ends before line %d", path, from)
	}
	var out strings.Builder
	shown := r.writeNumbered(&out, file, from, lines[:min(len(lines), maxListingLines)])
	last := from + shown - 1
	switch {
	case shown < len(lines):
		fmt.Fprintf(&out, "[cut here; go on with read_lines(%q, %d, %d)]", path, last+1, to)
	case last < to:
		out.WriteString("[end of file]")
	}
	return Answer{
		Text:    fmt.Sprintf("%s, lines %d-%d\n%s", path, from, last, &out),
		Excerpt: &Excerpt{File: path, From: from, To: last},
		More:    shown < len(lines),
	}, nil
}
