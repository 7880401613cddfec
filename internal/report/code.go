package report

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

var (
	token = regexp.MustCompile(`(?s)\w+|.`)
	// A dossier numbers its lines of source, and flags those that the report names.
	numberedLine = regexp.MustCompile(`^(\d+)\| ?(.*?)( +<-- in the report)?$`)
)

// listing is a titled piece of code: one file of a diff, or one frame's source.
type listing struct {
	Title string
	Rows  []row
	Notes []string
}

// row is one line of a listing. Its text is Before, Changed and After, of which Changed is highlighted.
type row struct {
	// Class is add, del, hunk, hit or nothing.
	Class                  string
	Number, Sign           string
	Before, Changed, After string
}

// diffFiles returns nothing for a diff that it cannot show in full, which the page then prints as it is.
func diffFiles(diff string) []listing {
	files, _, err := gitdiff.Parse(strings.NewReader(diff))
	if err != nil {
		return nil
	}
	var listings []listing
	for _, file := range files {
		if len(file.TextFragments) == 0 || file.IsRename || file.IsCopy || file.OldMode != 0 && file.NewMode != 0 {
			return nil
		}
		l := listing{Title: cmp.Or(file.NewName, file.OldName)}
		for _, hunk := range file.TextFragments {
			l.Rows = append(l.Rows, hunkRows(hunk)...)
		}
		listings = append(listings, l)
	}
	return listings
}

// hunkRows numbers a removed line as in the old file, and the others as in the new.
func hunkRows(hunk *gitdiff.TextFragment) []row {
	rows := []row{{Class: "hunk", Before: hunk.Header()}}
	before, after := hunk.OldPosition, hunk.NewPosition
	for _, line := range hunk.Lines {
		r := row{Number: strconv.FormatInt(after, 10), Before: strings.TrimRight(line.Line, "\r\n")}
		switch line.Op {
		case gitdiff.OpAdd:
			r.Class, r.Sign = "add", "+"
		case gitdiff.OpDelete:
			r.Class, r.Sign, r.Number = "del", "-", strconv.FormatInt(before, 10)
		}
		if line.Old() {
			before++
		}
		if line.New() {
			after++
		}
		rows = append(rows, r)
	}
	for i := 2; i < len(rows); i++ {
		alone := rows[i-2].Class != "del" && (i+1 == len(rows) || rows[i+1].Class != "add")
		if alone && rows[i-1].Class == "del" && rows[i].Class == "add" {
			markChange(&rows[i-1], &rows[i])
		}
	}
	return rows
}

// markChange highlights the words in which a line and its replacement differ.
func markChange(removed, added *row) {
	a, b := token.FindAllString(removed.Before, -1), token.FindAllString(added.Before, -1)
	var head, tail int
	for head < min(len(a), len(b)) && a[head] == b[head] {
		head++
	}
	for head+tail < min(len(a), len(b)) && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	for r, tokens := range map[*row][]string{removed: a, added: b} {
		end := len(tokens) - tail
		r.Before, r.Changed, r.After = strings.Join(tokens[:head], ""), strings.Join(tokens[head:end], ""), strings.Join(tokens[end:], "")
	}
}

// suspects makes a listing of each paragraph of a dossier. Lines that are not source become its notes.
func suspects(dossier string) []listing {
	var listings []listing
	for paragraph := range strings.SplitSeq(dossier, "\n\n") {
		title, rest, _ := strings.Cut(strings.TrimSpace(paragraph), "\n")
		if title == "" {
			continue
		}
		l := listing{Title: title}
		for line := range strings.Lines(rest) {
			line = strings.TrimRight(line, "\r\n")
			switch m := numberedLine.FindStringSubmatch(line); {
			case m == nil:
				l.Notes = append(l.Notes, line)
			case m[3] != "":
				l.Rows = append(l.Rows, row{Class: "hit", Number: m[1], Sign: "›", Before: m[2]})
			default:
				l.Rows = append(l.Rows, row{Number: m[1], Before: m[2]})
			}
		}
		listings = append(listings, l)
	}
	return listings
}
