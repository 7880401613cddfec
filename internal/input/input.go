// Package input opens the files that people hand to a command, each kind under its limit on size.
package input

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/code-researcher/code-researcher/internal/fault"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// Kind is one kind of file.
type Kind struct {
	noun  string // what a message calls such a file
	Limit int64  // in bytes
	cure  string // what to do about a file that is over the limit
}

var (
	// Log holds a crash report. Its limit is some ten seconds of reading.
	Log = Kind{"report", 256 << 20, "cut the log down to the crash"}
	// Patch has a limit far above any fix for one crash.
	Patch = Kind{"patch", 4 << 20, "give only the fix"}
	// YAML is a case or settings. Its limit stops a log given by mistake from being parsed.
	YAML = Kind{"YAML file", 256 << 10, "give a short YAML file here, and a crash's report with --crash"}
)

// Name returns what a message calls a path.
func Name(path string) string {
	if path == Stdin {
		return "standard input"
	}
	return path
}

// Check refuses a size past the limit.
func (k Kind) Check(name string, size int64) error {
	if size > k.Limit {
		limit := strings.Replace(humanize.IBytes(uint64(k.Limit)), ".0", "", 1)
		return fault.Setup("%s is over %s; %s", name, limit, k.cure)
	}
	return nil
}

// Open returns a regular file that is within the limit. A saved mail comes back decoded.
func (k Kind) Open(ctx context.Context, path string) (*os.File, error) {
	file, err := k.openWithinLimit(ctx, path)
	if err != nil {
		return nil, err
	}
	head := make([]byte, maxMailHeader)
	size, _ := file.ReadAt(head, 0) // a short file is no error, and the caller meets any other again
	if !isEncodedMail(head[:size]) {
		return file, nil
	}
	defer file.Close()
	mailbox, err := io.ReadAll(file)
	if err != nil {
		return nil, k.unreadable(err)
	}
	var decoded bytes.Buffer
	if err := decodeMailbox(&decoded, mailbox); err != nil {
		return nil, fault.Setup("%s is a mail that cannot be decoded (%v); save the %s by itself, as plain text",
			Name(path), err, k.noun)
	}
	return k.spool(ctx, &decoded, Name(path))
}

// openWithinLimit copies a pipe to its end, so that it is refused as soon as it passes the limit,
// and not after that much has been parsed.
func (k Kind) openWithinLimit(ctx context.Context, path string) (*os.File, error) {
	if path == Stdin {
		return k.spool(ctx, os.Stdin, Name(path))
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, k.unreadable(err)
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		defer file.Close()
		return k.spool(ctx, file, path)
	}
	if err := k.Check(path, info.Size()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// Read returns a file's content, without a byte order mark, and as UTF-8 if that mark said UTF-16.
func (k Kind) Read(path string) ([]byte, error) {
	file, err := k.Open(context.Background(), path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, k.unreadable(err)
	}
	return content, nil
}

func (k Kind) unreadable(err error) error {
	return fault.Setup("%v; check the path of the %s", err, k.noun)
}

// spool copies a stream to a temporary file that has no name, and returns that file at its start.
func (k Kind) spool(ctx context.Context, stream io.Reader, name string) (*os.File, error) {
	file, err := os.CreateTemp("", "code-researcher-")
	if err != nil {
		return nil, copyError(name, err)
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(copyError(name, err), file.Close())
	}
	done := make(chan error, 1)
	go func() { done <- k.fill(file, stream, name) }() // a read from a terminal cannot be cancelled
	select {
	case err = <-done:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func (k Kind) fill(file *os.File, stream io.Reader, name string) error {
	size, err := io.Copy(file, io.LimitReader(stream, k.Limit+1))
	if errors.Is(err, syscall.EISDIR) {
		return k.unreadable(fmt.Errorf("%s is a directory", name))
	}
	if err != nil {
		return copyError(name, err)
	}
	if err := k.Check(name, size); err != nil {
		return err
	}
	_, err = file.Seek(0, io.SeekStart)
	return err
}

func copyError(name string, err error) error { return fmt.Errorf("keep a copy of %s: %w", name, err) }
