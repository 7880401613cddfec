package report

import (
	"cmp"
	"fmt"
	"regexp"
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
		changesMode := file.OldMode != 0 && file.NewMode != 0
		if len(file.TextFragments) == 0 || file.IsRename || file.IsCopy || changesMode {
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
	oldLine := hunk.OldPosition
	newLine := hunk.NewPosition
	for _, line := range hunk.Lines {
		var r row
		switch line.Op {
		case gitdiff.OpAdd:
			r = row{Class: "add", Sign: "+", Number: fmt.Sprint(newLine)}
			newLine++
		case gitdiff.OpDelete:
			r = row{Class: "del", Sign: "-", Number: fmt.Sprint(oldLine)}
			oldLine++
		default:
			r = row{Number: fmt.Sprint(newLine)}
			oldLine++
			newLine++
		}
		r.Before = strings.TrimRight(line.Line, "\r\n")
		rows = append(rows, r)
	}
	// Only where one line replaces one line is it clear which words to compare.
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
	a := token.FindAllString(removed.Before, -1)
	b := token.FindAllString(added.Before, -1)
	var head, tail int
	for head < min(len(a), len(b)) && a[head] == b[head] {
		head++
	}
	for head+tail < min(len(a), len(b)) && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	removed.highlight(a, head, len(a)-tail)
	added.highlight(b, head, len(b)-tail)
}

// highlight sets the row's text to the tokens, with those from start up to end as its Changed.
func (r *row) highlight(tokens []string, start, end int) {
	r.Before = strings.Join(tokens[:start], "")
	r.Changed = strings.Join(tokens[start:end], "")
	r.After = strings.Join(tokens[end:], "")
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
			m := numberedLine.FindStringSubmatch(line)
			switch {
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
