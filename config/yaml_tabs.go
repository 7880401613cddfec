package config

import (
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/fault"
)

var (
	// A tab cannot start a line of YAML, so replacing these changes no valid file.
	leadingTabs = regexp.MustCompile(`(?m)^\t+`)
	// tabIndent also finds a tab after spaces, which is valid only inside a block of text.
	tabIndent   = regexp.MustCompile(`(?m)^ *\t[ \t]*[^\s#]`)
	spaceIndent = regexp.MustCompile(`(?m)^( +)[^\s#]`)
)

// withoutTabs indents with spaces the lines that start with tabs. How wide a tab looked to the writer is unknown,
// so it tries each indent that the file uses, and refuses to choose between widths that give different values.
func withoutTabs[T any](source string) (string, error) {
	plainest := expandTabs(source, 2)
	tab := tabIndent.FindStringIndex(source)
	if tab == nil {
		return plainest, nil
	}
	var chosen string
	var readings []T
	for _, width := range tabWidths(source) {
		expanded := expandTabs(source, width)
		var value T
		if err := decode(expanded, &value); err != nil {
			continue
		}
		if !slices.ContainsFunc(readings, func(other T) bool { return reflect.DeepEqual(other, value) }) {
			chosen = expanded
			readings = append(readings, value)
		}
	}
	if len(readings) == 1 {
		return chosen, nil
	}
	const message = "line %d is indented with a tab, which YAML does not allow; " +
		"indent it with spaces, as far as the lines that it belongs with"
	line := 1 + strings.Count(source[:tab[0]], "\n")
	err := decode(plainest, new(T))
	if err == nil || len(readings) > 1 {
		return "", fault.Setup(message, line)
	}
	if plainest == source && !tabIsAtFault[T](source, err) {
		return source, nil
	}
	return "", fault.Setup(message+"\nAs it is read now: %s", line, formatYAMLError(err))
}

// tabIsAtFault reports whether a file would fail in another way, or not at all, with spaces for its tabs.
func tabIsAtFault[T any](source string, failure error) bool {
	err := decode(strings.ReplaceAll(source, "\t", " "), new(T))
	return err == nil || err.Error() != failure.Error()
}

func tabWidths(source string) []int {
	widths := []int{2}
	for _, match := range spaceIndent.FindAllStringSubmatch(source, -1) {
		widths = append(widths, len(match[1]))
	}
	slices.Sort(widths)
	return slices.Compact(widths)
}

func expandTabs(source string, width int) string {
	return leadingTabs.ReplaceAllStringFunc(source, func(tabs string) string {
		return strings.Repeat(" ", width*len(tabs))
	})
}
