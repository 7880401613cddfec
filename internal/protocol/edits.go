package protocol

import (
	"errors"
	"fmt"
	"html"
	"regexp"
	"strconv"
	"strings"

	"github.com/code-researcher/code-researcher/internal/patch"
	"github.com/code-researcher/code-researcher/internal/text"
)

var (
	element   = regexp.MustCompile(`<(symbol|replace|insert|create)\s([^<>]*)>`)
	attribute = regexp.MustCompile(`(\w+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"']+))`)
	oldAndNew = regexp.MustCompile(`(?s)^\s*<old>(.*?)</old>\s*<new>(.*)</new>\s*$`)
	wrapped   = regexp.MustCompile("(?s)^\\s*(?:```[\\w+]*\n(.*)```|<!\\[CDATA\\[(.*)\\]\\]>)\\s*$")
	blankEnds = regexp.MustCompile(`^[ \t]*\n|\n[ \t]*$`)
)

// Edits reads the <patch> of a synthesis reply.
func Edits(reply string) ([]patch.Edit, error) {
	block, found := Tag(strings.ReplaceAll(reply, "\r\n", "\n"), "patch")
	if !found {
		return nil, errors.New("the reply has no complete <patch>…</patch> block")
	}
	var edits []patch.Edit
	for {
		open := element.FindStringSubmatch(block)
		if open == nil {
			break
		}
		_, rest, _ := strings.Cut(block, open[0])
		body, rest, closed := strings.Cut(rest, "</"+open[1]+">")
		if !closed {
			return nil, fmt.Errorf("%s is never closed by </%s>", text.Line(open[0], 200), open[1])
		}
		edit, err := readEdit(patch.Kind(open[1]), attributes(open[2]), body)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", text.Line(open[0], 200), err)
		}
		edits, block = append(edits, edit), rest
	}
	if len(edits) == 0 {
		return nil, errors.New("the <patch> holds no <symbol>, <replace>, <insert> or <create> element; a diff is not accepted")
	}
	return edits, nil
}

func attributes(tag string) map[string]string {
	values := map[string]string{}
	for _, match := range attribute.FindAllStringSubmatch(tag, -1) {
		values[match[1]] = strings.TrimSpace(match[2] + match[3] + match[4])
	}
	return values
}

func readEdit(kind patch.Kind, given map[string]string, body string) (patch.Edit, error) {
	edit := patch.Edit{Kind: kind, File: strings.TrimPrefix(given["file"], "./"), Name: given["name"], New: code(body)}
	line := given["start_line"] + given["start"] + given["line"] + given["after_line"]
	var err error
	if edit.Line, err = strconv.Atoi(line); err != nil && (line != "" || kind == patch.Insert) {
		return edit, errors.New("give one line number, as start_line, line or after_line")
	}
	switch {
	case edit.File == "":
		return edit, errors.New("the file attribute is missing")
	case kind == patch.Symbol && edit.Name == "":
		return edit, errors.New("the name attribute is missing")
	case kind == patch.Replace:
		parts := oldAndNew.FindStringSubmatch(body)
		if parts == nil || strings.TrimSpace(parts[1]) == "" {
			return edit, errors.New("it must hold <old>existing lines</old> and then <new>their replacement</new>")
		}
		edit.Old, edit.New = code(parts[1]), code(parts[2])
	}
	return edit, nil
}

// code removes what models put around source: the line breaks beside the tags, a fence, XML escapes.
func code(body string) string {
	if inner := wrapped.FindStringSubmatch(body); inner != nil {
		body = inner[1] + inner[2]
	}
	if (strings.Contains(body, "-&gt;") || strings.Contains(body, " &lt; ") || strings.Contains(body, "&amp;&amp;")) && !strings.ContainsAny(body, "<>") {
		body = html.UnescapeString(body)
	}
	return blankEnds.ReplaceAllString(body, "")
}
