package symbolize

import (
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/code-researcher/code-researcher/internal/fault"
)

// A symbol is known by its size too, because static functions share names.
type symbol struct {
	name string
	size uint64
}

// A call is a function and the "file:line" reached in it.
type call struct{ function, location string }

// readSymbols returns the addresses of the code's symbols.
func readSymbols(vmlinux string) (map[symbol]uint64, error) {
	file, err := elf.Open(vmlinux)
	if err != nil {
		return nil, fmt.Errorf("open the kernel to symbolize: %w", err)
	}
	defer file.Close()
	all, err := file.Symbols()
	if err != nil {
		return nil, fmt.Errorf("read the symbols of %s: %w", vmlinux, err)
	}
	code := slices.DeleteFunc(all, func(s elf.Symbol) bool { return !isCode(file, s) })
	starts := make([]uint64, len(code))
	for i, s := range code {
		starts[i] = s.Value
	}
	slices.Sort(starts)
	symbols := map[symbol]uint64{}
	for _, s := range code {
		symbols[symbol{s.Name, s.Size}] = s.Value
		// The kernel prints the distance to the next symbol, which includes padding.
		if next, _ := slices.BinarySearch(starts, s.Value+1); next < len(starts) {
			symbols[symbol{s.Name, starts[next] - s.Value}] = s.Value
		}
	}
	return symbols, nil
}

func isCode(file *elf.File, s elf.Symbol) bool {
	inSection := int(s.Section) < len(file.Sections)
	// On Arm, symbols such as $x and $d only mark where code and data begin.
	isNamed := s.Name != "" && !strings.HasPrefix(s.Name, "$")
	return isNamed && inSection && file.Sections[s.Section].Flags&elf.SHF_EXECINSTR != 0
}

// lookUp returns the calls at each address, innermost first. Addresses with no debug information have none.
func lookUp(ctx context.Context, vmlinux, sourceRoot string, addresses []uint64) (map[uint64][]call, error) {
	slices.Sort(addresses)
	var input, stderr strings.Builder
	for _, address := range slices.Compact(addresses) {
		fmt.Fprintf(&input, "%#x\n", address)
	}
	cmd := exec.CommandContext(ctx, "addr2line", "--addresses", "--functions", "--inlines", "--exe", vmlinux)
	cmd.Stdin = strings.NewReader(input.String())
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if errors.Is(err, exec.ErrNotFound) {
		return nil, fault.Setup("addr2line is not installed; install binutils")
	}
	if err != nil {
		return nil, fmt.Errorf("addr2line: %w: %s", err, stderr.String())
	}
	return parseCalls(string(output), sourceRoot), nil
}

var knownLocation = regexp.MustCompile(`^([^?].*):([1-9]\d*)`)

// parseCalls reads addr2line's answer: an address, then two lines for each call.
func parseCalls(output, sourceRoot string) map[uint64][]call {
	calls := map[uint64][]call{}
	var address uint64
	lines := strings.Split(output, "\n")
	for len(lines) >= 2 {
		if strings.HasPrefix(lines[0], "0x") {
			address, _ = strconv.ParseUint(lines[0], 0, 64) // it repeats an address that we gave
			lines = lines[1:]
			continue
		}
		if match := knownLocation.FindStringSubmatch(lines[1]); match != nil {
			file := strings.TrimPrefix(path.Clean(match[1]), path.Clean(sourceRoot)+"/")
			calls[address] = append(calls[address], call{function: lines[0], location: file + ":" + match[2]})
		}
		lines = lines[2:]
	}
	return calls
}
