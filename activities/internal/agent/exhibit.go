package agent

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"regexp"
	"strconv"
	"unicode/utf8"

	"github.com/code-researcher/code-researcher/internal/text"
)

// The opening is sent with every call, so each of its exhibits is bounded.
const (
	maxHarness   = 8000
	maxInputText = 2000
	maxInputDump = 256
)

// exhibit is a file as the opening shows it.
type exhibit struct{ Heading, Body string }

// longLiteral matches the data that generated reproducers carry: one long string, or many side by side.
var longLiteral = regexp.MustCompile(`(?:"(?:[^"\\\n]|\\.)*"\s*)+`)

func showHarness(name string, content []byte) exhibit {
	const maxLiteral = 256
	if bytes.IndexByte(content, 0) >= 0 {
		return showInput(name, content)
	}
	source := longLiteral.ReplaceAllStringFunc(text.Printable(text.Decode(content)), func(literal string) string {
		if len(literal) <= maxLiteral {
			return literal
		}
		const kept = maxLiteral / 2
		return fmt.Sprintf(`%s" /* %d more characters */`, text.Clip(literal, kept), len(literal)-kept)
	})
	heading := name + ", which is outside the repository and cannot be changed:"
	return exhibit{heading, text.Ends(source, maxHarness)}
}

// showInput shows every byte for what it is, since a missing line end or a NUL is often the point.
func showInput(name string, content []byte) exhibit {
	heading := fmt.Sprintf("The input %s, %s", name, text.Count(len(content), "byte"))
	if utf8.Valid(content) && bytes.IndexByte(content, 0) < 0 {
		if plain := string(content); text.Printable(plain) == plain && bytes.HasSuffix(content, []byte("\n")) {
			return exhibit{heading + ":", text.Ends(plain, maxInputText)}
		}
		return exhibit{heading + ", as a C string:", text.Ends(strconv.Quote(string(content)), maxInputText)}
	}
	if len(content) > maxInputDump {
		heading += fmt.Sprintf(", of which the first %d are", maxInputDump)
		content = content[:maxInputDump]
	}
	return exhibit{heading + ":", hex.Dump(content)}
}
