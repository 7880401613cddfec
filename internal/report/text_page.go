package report

import (
	"bytes"
	"fmt"
	"slices"
)

// TextPage shows texts whole, each under its title. Every string in it but a link's path is untrusted.
type TextPage struct {
	// Context says what the page is a part of.
	Context, Title string
	Links          []Link
	Sections       []Section
	// Contents follows the sections, as a numbered list.
	Contents []Link
	// Panel lays the page out to be shown inside another.
	Panel bool
}

// Link leads to another page of the same server.
type Link struct{ Label, Path string }

// Section is one text. It is left out if the text is empty.
type Section struct {
	Title, Text string
	Form        Form
}

// Form says how a text is shown. The zero value shows it as it is, in letters of one width.
type Form string

// The forms of a text. A Folded one is shown once its title is clicked.
const (
	Prose  Form = "prose"
	Diff   Form = "diff"
	Folded Form = "folded"
)

// Shown returns the sections that have a text.
func (p TextPage) Shown() []Section {
	return slices.DeleteFunc(slices.Clone(p.Sections), func(section Section) bool { return section.Text == "" })
}

// HTML renders the page for a browser.
func (p TextPage) HTML() ([]byte, error) { return renderPage("text.html", p) }

// Plain renders the page for a terminal or a script.
func (p TextPage) Plain() []byte {
	page := fmt.Appendf(nil, "%s\n%s\n", p.Context, p.Title)
	for _, link := range slices.Concat(p.Links, p.Contents) {
		page = fmt.Appendf(page, "%s  %s\n", link.Path, link.Label)
	}
	for _, section := range p.Shown() {
		page = fmt.Appendf(page, "\n===== %s =====\n%s\n", section.Title, section.Text)
	}
	return bytes.Map(visible, page)
}
