// Package symbolize adds source lines to the frames on a kernel's console.
package symbolize

import (
	"bytes"
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var (
	framePattern = regexp.MustCompile(`([A-Za-z_][\w.]*)\+0x([0-9a-f]+)/0x([0-9a-f]+)`)
	// moduleOrLocation follows a frame that is left alone: it is not in vmlinux, or is symbolized already.
	moduleOrLocation = regexp.MustCompile(`^ (\[\w+\]|\S+:\d+)`)
	// exactAddress marks the lines that give the faulting instruction, where all others give a return address.
	exactAddress = regexp.MustCompile(`RIP: |pc : |WARNING: `)
)

// A frame is a "name+0xoffset/0xsize" on a line of the console.
type frame struct {
	before, text, after string
	address             uint64
}

// Kernel returns the console with each frame followed by its file and line, and preceded by a line ending in
// "[inline]" for each call inlined into it. Files under sourceRoot, where the kernel was compiled, are relative to it.
// Frames that vmlinux does not have, with that size, stay as they are. It needs addr2line from binutils.
func Kernel(ctx context.Context, vmlinux, sourceRoot string, console []byte) ([]byte, error) {
	symbols, err := readSymbols(vmlinux)
	if err != nil {
		return nil, err
	}
	var addresses []uint64
	for line := range bytes.Lines(console) {
		if f, found := findFrame(line, symbols); found {
			addresses = append(addresses, f.address)
		}
	}
	calls, err := lookUp(ctx, vmlinux, sourceRoot, addresses)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	for line := range bytes.Lines(console) {
		if f, found := findFrame(line, symbols); found && len(calls[f.address]) > 0 {
			f.write(&out, calls[f.address])
		} else {
			out.Write(line)
		}
	}
	return out.Bytes(), nil
}

func findFrame(line []byte, symbols map[symbol]uint64) (frame, bool) {
	if !bytes.Contains(line, []byte("+0x")) {
		return frame{}, false
	}
	text := string(line)
	match := framePattern.FindStringSubmatch(text)
	if match == nil {
		return frame{}, false
	}
	f := frame{text: match[0]}
	f.before, f.after, _ = strings.Cut(text, match[0])
	// A number too large to parse matches no symbol.
	offset, _ := strconv.ParseUint(match[2], 16, 64)
	size, _ := strconv.ParseUint(match[3], 16, 64)
	start, known := symbols[symbol{match[1], size}]
	if offset > 0 && !exactAddress.MatchString(f.before) {
		offset-- // a return address is just past its call
	}
	f.address = start + offset
	isGuess := strings.HasSuffix(f.before, "? ")
	return f, known && offset < size && !isGuess && !moduleOrLocation.MatchString(f.after)
}

func (f frame) write(out *bytes.Buffer, calls []call) {
	last := len(calls) - 1
	for _, c := range calls[:last] {
		fmt.Fprintf(out, "%s%s %s [inline]\n", f.before, c.function, c.location)
	}
	fmt.Fprintf(out, "%s%s %s%s", f.before, f.text, calls[last].location, f.after)
}
