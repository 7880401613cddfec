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
		start := element.FindStringSubmatch(block)
		if start == nil {
			break
		}
		tag := start[0]
		name := start[1]
		_, rest, _ := strings.Cut(block, tag)
		body, rest, closed := strings.Cut(rest, "</"+name+">")
		if !closed {
			return nil, fmt.Errorf("%s is never closed by </%s>", text.Line(tag, 200), name)
		}
		edit, err := readEdit(patch.Kind(name), readAttributes(start[2]), body)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", text.Line(tag, 200), err)
		}
		edits = append(edits, edit)
		block = rest
	}
	if len(edits) == 0 {
		return nil, errors.New("the <patch> holds no <symbol>, <replace>, <insert> or <create> element; " +
			"a diff is not accepted")
	}
	return edits, nil
}

func readAttributes(tag string) map[string]string {
	values := map[string]string{}
	for _, match := range attribute.FindAllStringSubmatch(tag, -1) {
		values[match[1]] = strings.TrimSpace(match[2] + match[3] + match[4])
	}
	return values
}

func readEdit(kind patch.Kind, attributes map[string]string, body string) (patch.Edit, error) {
	edit := patch.Edit{
		Kind: kind,
		File: strings.TrimPrefix(attributes["file"], "./"),
		Name: attributes["name"],
		New:  unwrapCode(body),
	}
	line := attributes["start_line"] + attributes["start"] + attributes["line"] + attributes["after_line"]
	if line != "" || kind == patch.Insert {
		number, err := strconv.Atoi(line)
		if err != nil {
			return edit, errors.New("give one line number, as start_line, line or after_line")
		}
		edit.Line = number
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
		edit.Old = unwrapCode(parts[1])
		edit.New = unwrapCode(parts[2])
	}
	return edit, nil
}

// unwrapCode removes what models put around source: the line breaks beside the tags, a fence, XML escapes.
func unwrapCode(body string) string {
	if inner := wrapped.FindStringSubmatch(body); inner != nil {
		body = inner[1] + inner[2]
	}
	if isEscapedAsXML(body) {
		body = html.UnescapeString(body)
	}
	return blankEnds.ReplaceAllString(body, "")
}

// isEscapedAsXML reports whether code has escaped operators, and no plain angle bracket.
func isEscapedAsXML(code string) bool {
	if strings.ContainsAny(code, "<>") {
		return false
	}
	return strings.Contains(code, "-&gt;") || strings.Contains(code, " &lt; ") || strings.Contains(code, "&amp;&amp;")
}
