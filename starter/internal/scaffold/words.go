package scaffold

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/code-researcher/code-researcher/internal/fault"
)

// MakeRelative makes paths start from dir, except those that are far from it, which become absolute.
// Each must exist, or be empty.
func MakeRelative(dir string, paths ...*string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	for _, path := range paths {
		if *path == "" {
			continue
		}
		absolute, err := filepath.Abs(*path)
		if err != nil {
			return err
		}
		if _, err := os.Stat(*path); err != nil {
			return fault.Setup("%v; check the path", err)
		}
		relative, err := filepath.Rel(dir, absolute)
		if err != nil || strings.HasPrefix(relative, "../../") {
			*path = absolute
		} else {
			*path = relative
		}
	}
	return nil
}

// plainScalar matches text that YAML reads back as it is without quotes.
var plainScalar = regexp.MustCompile(`^[\w./][\w./=$"'()&|;,+ -]*$`)

// YAMLScalar writes text as a value of YAML.
func YAMLScalar(value string) (string, error) {
	isSpecial := strings.HasSuffix(value, " ") || strings.HasPrefix(value, "...") || strings.EqualFold(value, "null")
	if plainScalar.MatchString(value) && !isSpecial {
		return value, nil
	}
	var quoted strings.Builder // a JSON string is also a YAML string
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return "", err
	}
	return strings.TrimSpace(quoted.String()), nil
}

// plainWord matches what the shell takes as one argument without quotes.
var plainWord = regexp.MustCompile(`^[\w./=:,+@-]+$`)

// ShellWords quotes the words that need it, and joins them. The result can stand in a block of YAML, since a line
// break is followed by the block's indent.
func ShellWords(words ...string) string {
	quote := strings.NewReplacer("'", `'\''`, "\n", "\n  ", "\r", "")
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = word
		if !plainWord.MatchString(word) {
			quoted[i] = "'" + quote.Replace(word) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
