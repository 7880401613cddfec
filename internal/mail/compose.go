// Package mail turns a diff into a patch mail that a maintainer can read and apply. It sends nothing.
package mail

import (
	"bytes"
	"context"
	"fmt"
	"mime"
	"net/mail"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/text"
)

// maxField keeps a header or a trailer under the 998 bytes that a line of mail may have, even when encoded.
const maxField = 250

const (
	unverifiedNotice = "This patch is unverified: it has not been shown to stop the crash."
	keepCRNotice     = "This patch has CRLF line ends. Apply it with: git am --keep-cr\n\n"
)

var (
	neutralAuthor = mail.Address{Name: "Code Researcher", Address: "code-researcher@example.invalid"}
	trailerShape  = regexp.MustCompile(`^[A-Za-z]+(-[A-Za-z]+)+: \S`)
)

// Draft is what a mail is made from. Only Commit, Diff and Date must be set.
type Draft struct {
	// Commit is the full id of the commit that Diff applies to.
	Commit string
	Diff   []byte
	// Subject, Body and Fixes are a model's words, and untrusted. Fixes is a commit's id or a prefix of it.
	Subject, Body, Fixes string
	// Title is the crash's title, and stands in for a missing subject.
	Title string
	// Checked says what was checked. It goes in the notes, which git am leaves out of the commit.
	Checked string
	// Notes are more paragraphs for that place.
	Notes      []string
	Unverified bool
	Revision   Revision
	// Backport is the full id of the commit that the patch was adapted from, if any.
	Backport string
	// ReportedBy and Closes become trailers. So does a Disclosure that is written as one, such as
	// "Assisted-by: LLM"; any other becomes a paragraph.
	ReportedBy, Closes, Disclosure string
	Recipients                     []string
	Date                           time.Time
}

// Compose writes a mail that both git am and git apply take. It holds the diff's exact bytes.
// git am drops carriage returns unless given --keep-cr, so a mail that has any says so in its notes.
func Compose(ctx context.Context, repo *git.Repo, d Draft) ([]byte, error) {
	files, stat, err := summarize(ctx, repo, d.Diff)
	if err != nil {
		return nil, err
	}
	recent, err := Subjects(ctx, repo, d.Commit, files)
	if err != nil {
		return nil, err
	}
	fixes, err := fixesTag(ctx, repo, d.Commit, d.Fixes)
	if err != nil {
		return nil, err
	}
	changes, err := d.changes(ctx, repo)
	if err != nil {
		return nil, err
	}
	message := d.headers(author(ctx, repo), recent) + "\n" + d.message(fixes)
	// A repository that has gone would have given the mail a neutral author.
	if err := repo.CheckPinned(ctx); err != nil {
		return nil, err
	}
	notes := []string{changes, prose(d.Checked)}
	for _, note := range d.Notes {
		notes = append(notes, prose(note))
	}
	return d.withDiff(message, notes, stat), ctx.Err()
}

// withDiff finishes a mail whose headers and message have been written.
func (d Draft) withDiff(message string, notes []string, stat string) []byte {
	var m bytes.Buffer
	m.WriteString(message + "---\n")
	for _, note := range notes {
		if note != "" {
			m.WriteString(note + "\n")
		}
	}
	if bytes.Contains(d.Diff, []byte("\r\n")) {
		m.WriteString(keepCRNotice)
	}
	fmt.Fprintf(&m, "%s\n%s\n\nbase-commit: %s\n", stat, bytes.TrimSuffix(d.Diff, []byte("\n")), d.Commit)
	return m.Bytes()
}

func (d Draft) headers(sender mail.Address, recentSubjects []string) string {
	tag := "PATCH"
	if d.Revision.Version > 1 {
		tag += fmt.Sprintf(" v%d", d.Revision.Version)
	}
	line := subject(d.Subject, d.Title, recentSubjects)
	if d.Unverified {
		tag = "RFC " + tag
		// git am drops what is in brackets, and this word must reach the log.
		line += " (unverified)"
	}
	lines := []string{
		"From " + strings.Repeat("0", len(d.Commit)) + " Mon Sep 17 00:00:00 2001",
		"From: " + sender.String(),
		"Date: " + d.Date.Format(time.RFC1123Z),
		"Subject: [" + tag + "] " + mime.QEncoding.Encode("UTF-8", line),
	}
	if recipients := addresses(d.Recipients); len(recipients) > 0 {
		lines = append(lines, "To: "+strings.Join(recipients, ",\n "))
	}
	lines = append(lines,
		"MIME-Version: 1.0",
		"Content-Type: text/plain; charset=UTF-8",
		"Content-Transfer-Encoding: 8bit")
	return strings.Join(lines, "\n") + "\n"
}

// message returns the commit's message below its subject.
func (d Draft) message(fixes string) string {
	var parts []string
	if d.Unverified {
		parts = append(parts, prose(unverifiedNotice))
	}
	parts = append(parts, prose(d.Body))
	if d.Backport != "" {
		parts = append(parts, "(backported from commit "+d.Backport+")\n")
	}
	trailers := trailer("Fixes", fixes)
	// Only a person can sign off, so not even the disclosure may.
	name, value, _ := strings.Cut(d.Disclosure, ":")
	if trailerShape.MatchString(d.Disclosure) && !strings.EqualFold(name, "Signed-off-by") {
		trailers += trailer(name, value)
	} else {
		parts = append(parts, prose(d.Disclosure))
	}
	trailers += trailer("Reported-by", d.ReportedBy) + trailer("Closes", d.Closes)
	parts = append(parts, trailers)
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n")
}

// trailer returns a whole line, or nothing for an empty value.
func trailer(name, value string) string {
	value = text.Line(value, maxField)
	if value == "" {
		return ""
	}
	return name + ": " + value + "\n"
}

// addresses keeps the lines that are one mail address each, in the form that a header needs.
func addresses(lines []string) []string {
	var kept []string
	for _, line := range lines {
		address, err := mail.ParseAddress(text.Line(line, maxField))
		if err == nil && !slices.Contains(kept, address.String()) {
			kept = append(kept, address.String())
		}
	}
	return kept
}

// author returns the user's git identity, or a neutral one if that is not complete.
func author(ctx context.Context, repo *git.Repo) mail.Address {
	name, err := repo.Output(ctx, "config", "user.name")
	if err != nil {
		return neutralAuthor
	}
	email, err := repo.Output(ctx, "config", "user.email")
	if err != nil {
		return neutralAuthor
	}
	address, err := mail.ParseAddress(text.Line(string(email), maxField))
	if err != nil {
		return neutralAuthor
	}
	return mail.Address{Name: text.Line(string(name), maxField), Address: address.Address}
}

// summarize lists the files that a diff changes, and draws its diffstat.
func summarize(ctx context.Context, repo *git.Repo, diff []byte) (files []string, stat string, err error) {
	listing, err := runGit(ctx, repo, diff, nil, "apply", "--whitespace=nowarn", "--numstat", "-z")
	if err != nil {
		return nil, "", err
	}
	for row := range strings.SplitSeq(listing, "\x00") {
		if columns := strings.SplitN(row, "\t", 3); len(columns) == 3 {
			files = append(files, columns[2])
		}
	}
	stat, err = runGit(ctx, repo, diff, nil, "apply", "--whitespace=nowarn", "--stat")
	return files, stat + "\n", err
}
