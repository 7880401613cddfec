package mail

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"mime/quotedprintable"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/text"
)

const (
	// The script takes about a second in Linux.
	maintainersTime   = 2 * time.Minute
	maintainersMemory = 1 << 30
	// The tree has no history, so only its MAINTAINERS file is asked.
	maintainersScript = `test -f scripts/get_maintainer.pl || exit 0
exec perl scripts/get_maintainer.pl --nogit --nogit-fallback --norolestats "$0"`
)

var (
	reportedByLine = regexp.MustCompile(`(?im)^[> \t]*Reported-by:[ \t]*(\S.*)`)
	closesLine     = regexp.MustCompile(`(?im)^[> \t]*(?:Closes|dashboard link):[ \t]*(https?://[!-~]+)`)
	encodedBody    = regexp.MustCompile(`(?im)^Content-Transfer-Encoding:[ \t]*quoted-printable`)
)

// Recipients asks scripts/get_maintainer.pl, in the tree that box mounts at /src, who should get
// the diff. It returns nil for a tree without that script.
func Recipients(ctx context.Context, box sandbox.Box, diff []byte) ([]string, error) {
	dir, remove, err := state.Scratch()
	if err != nil {
		return nil, err
	}
	defer remove()
	mount := sandbox.Mount{Host: filepath.Join(dir, "diff"), Guest: "/fix.patch"}
	if err := os.WriteFile(mount.Host, diff, 0o600); err != nil {
		return nil, err
	}
	box.Mounts = append(slices.Clone(box.Mounts), mount)
	result, err := box.Run(ctx, sandbox.Command{
		Dir:       "/src",
		Args:      []string{"sh", "-c", maintainersScript, box.Path(mount.Guest)},
		Timeout:   maintainersTime,
		MaxMemory: maintainersMemory,
	})
	if err != nil {
		return nil, err
	}
	output := text.Decode(result.Output)
	if !result.OK() {
		return nil, fmt.Errorf("scripts/get_maintainer.pl failed: %s", text.Line(output, 500))
	}
	return addresses(strings.Split(output, "\n")), nil
}

// Attribution finds who is to be credited for a report and the address of its page, where the
// report says so, as a mail from syzbot does. Either may be empty.
func Attribution(report []byte) (reportedBy, closes string) {
	if header := encodedBody.FindIndex(report); header != nil {
		// What was decoded before a fault is still worth reading.
		report, _ = io.ReadAll(quotedprintable.NewReader(bytes.NewReader(report[header[1]:])))
	}
	report = bytes.TrimPrefix(report, []byte("\ufeff"))
	if m := reportedByLine.FindSubmatch(report); m != nil {
		line := text.Line(text.Decode(m[1]), maxField)
		if len(addresses([]string{line})) == 1 {
			reportedBy = line
		}
	}
	if m := closesLine.FindSubmatch(report); m != nil && len(m[1]) <= maxField {
		closes = string(m[1])
	}
	return reportedBy, closes
}
