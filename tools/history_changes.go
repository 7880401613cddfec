package tools

import (
	"bufio"
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/tools/internal/textindex"
)

// diffTree prints commits as git log does, renames detected and merges without a diff, but
// heeds none of the user's settings for how a log looks.
func diffTree(args ...string) []string {
	command := []string{"-c", "core.quotePath=false", "diff-tree", "--root", "-r", "-M", "-l1000", "--encoding=UTF-8"}
	return append(command, args...)
}

// commitID returns the id in a key of the history index.
func commitID(key string) string { return hex.EncodeToString([]byte(key[:len(key)-1])) }

// writeCommits stores each commit as a part for its message, with no label, and a part for each file
// that it changed, labelled with the path and holding the added and removed lines without their signs.
func writeCommits(ctx context.Context, repo *git.Repo, w *textindex.Writer, keys []string) error {
	for kind, option := range map[string]string{withChanges: "-U0", messageOnly: "-s"} {
		var ids []string
		for _, key := range keys {
			if strings.HasSuffix(key, kind) {
				ids = append(ids, commitID(key))
			}
		}
		if len(ids) == 0 {
			continue
		}
		// Git stops printing a message at a zero byte, so none can pass for these marks.
		args := diffTree("--stdin", "--always", "--format=%x00%H%n%B%x00", option)
		err := repo.Stream(ctx, ids, args, func(log *bufio.Reader) error { return copyLog(w, log, kind) })
		if err != nil {
			return err
		}
	}
	return nil
}

// copyLog writes the commits that git prints. kind is the last byte of their keys.
func copyLog(w *textindex.Writer, log *bufio.Reader, kind string) error {
	var inHunk bool
	var line []byte
	for {
		var err error
		line, err = readLine(log, line)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		switch {
		case line[0] == 0:
			id := string(line[1 : len(line)-1])
			if err := w.Begin(keyOf(id) + kind); err != nil {
				return err
			}
			message, err := log.ReadBytes(0)
			if err != nil {
				return err
			}
			w.Part("")
			w.Lines(textindex.Normalize(message[:len(message)-1]))
		case line[0] == 'd' && bytes.HasPrefix(line, []byte("diff --git ")):
			inHunk = false
			if path, ok := samePath(line); ok {
				w.Part(path)
			}
		case line[0] == '@':
			inHunk = true
		case inHunk && (line[0] == '+' || line[0] == '-'):
			w.Lines(textindex.Normalize(line[1:]))
		case bytes.HasPrefix(line, []byte("rename to ")):
			w.Part(unquote(string(line[len("rename to ") : len(line)-1])))
		}
	}
}

// readLine reads a line into buffer. Only the start is kept of one longer than any file that is searched.
func readLine(r *bufio.Reader, buffer []byte) ([]byte, error) {
	buffer = buffer[:0]
	for {
		piece, err := r.ReadSlice('\n')
		if !errors.Is(err, bufio.ErrBufferFull) {
			return append(buffer, piece...), err
		}
		if len(buffer) < maxFileSize {
			buffer = append(buffer, piece...)
		}
	}
}

// samePath reads the path from "diff --git a/P b/P".
// It fails for a rename, whose two paths differ, and can be told apart only by a later line.
func samePath(header []byte) (string, bool) {
	both := string(header[len("diff --git ") : len(header)-1])
	oldPath := unquote(both[:len(both)/2])
	newPath := unquote(both[len(both)/2+1:])
	path, ok := strings.CutPrefix(newPath, "b/")
	return path, ok && oldPath == "a/"+path
}

// unquote undoes git's quoting of a path that holds a quote, a backslash or a control character.
// strconv.Unquote would spoil the bytes that are not UTF-8.
func unquote(path string) string {
	if !strings.HasPrefix(path, `"`) {
		return path
	}
	var plain []byte
	for rest := strings.TrimSuffix(path[1:], `"`); rest != ""; {
		c, _, tail, err := strconv.UnquoteChar(rest, '"')
		if rest[0] != '\\' || err != nil {
			c = rune(rest[0])
			tail = rest[1:]
		}
		plain = append(plain, byte(c))
		rest = tail
	}
	return string(plain)
}
