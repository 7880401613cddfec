package config

import (
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/input"
	"github.com/code-researcher/code-researcher/internal/text"
)

// readYAML reads a file that a person wrote. It forgives what it can, and names the cure for the rest.
func readYAML[T any](path string, into *T) error {
	content, err := input.YAML.Read(path)
	if err != nil {
		return err
	}
	source, err := withoutTabs[T](cleanPastedText(text.Decode(content)))
	if err != nil {
		return fault.Setup("%s: %s", path, err)
	}
	if err := decode(source, into); err != nil {
		return fault.Setup("%s: %s", path, formatYAMLError(err))
	}
	return nil
}

func formatYAMLError(err error) string {
	const colored, withSource = false, true
	return strings.TrimSpace(yaml.FormatError(err, colored, withSource))
}

var (
	whitespaceFixer = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ")
	// A fence cannot start a line of YAML, so dropping it changes no valid file.
	codeFence = regexp.MustCompile("(?m)^```\\w* *$")
)

// cleanPastedText undoes what editors and web pages do to YAML. Every line keeps its number.
func cleanPastedText(source string) string {
	return codeFence.ReplaceAllString(whitespaceFixer.Replace(source), "")
}

const quotingCure = "write `KEY: VALUE`, " +
	"and put a command that starts with a sign, or holds `: `, on its own lines under `KEY: |`"

func decode[T any](source string, into *T) error {
	parsed, err := parser.ParseBytes([]byte(source), 0)
	if err != nil {
		return fault.Setup("%s\n%s", formatYAMLError(err), quotingCure)
	}
	for _, document := range parsed.Docs {
		if document.Body == nil {
			continue
		}
		if err := checkShape("the file", document.Body, reflect.TypeFor[T]()); err != nil {
			return err
		}
		body := coerce(document.Body, reflect.TypeFor[T]())
		if err := yaml.NodeToValue(body, into, yaml.CustomUnmarshaler(decodeDuration)); err != nil {
			return err
		}
	}
	return nil
}

// coerce fits a node to the type that it will be decoded into. A commit such as 1234e56 or 0012345
// stays text instead of becoming a number, and one value may stand for a list of one.
func coerce(node ast.Node, target reflect.Type) ast.Node {
	target = indirect(target)
	switch node := node.(type) {
	case *ast.MappingNode:
		if !takesKeys(target) {
			break
		}
		for _, pair := range node.Values {
			inner, _ := valueType(target, pair.Key.GetToken().Value) // checkShape has refused unknown keys
			pair.Value = coerce(pair.Value, inner)
		}
	case *ast.SequenceNode:
		if target.Kind() != reflect.Slice {
			break
		}
		for i, item := range node.Values {
			node.Values[i] = coerce(item, target.Elem())
		}
	case *ast.LiteralNode:
		return coerce(node.Value, target)
	case *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode, *ast.StringNode, *ast.InfinityNode, *ast.NanNode:
		switch target.Kind() {
		case reflect.String:
			return ast.String(node.GetToken())
		case reflect.Slice:
			list := ast.Sequence(node.GetToken(), true)
			list.Values = []ast.Node{coerce(node, target.Elem())}
			return list
		}
	}
	return node
}

// decodeDuration reads "90s" or "2m", and a bare number as seconds.
func decodeDuration(into *time.Duration, source []byte) error {
	var value string
	if err := yaml.Unmarshal(source, &value); err != nil {
		return err
	}
	if _, err := strconv.ParseFloat(value, 64); err == nil {
		value += "s"
	}
	parsed, err := time.ParseDuration(strings.ReplaceAll(value, " ", ""))
	if err != nil {
		return fault.Setup("%q is not a time; write it as 30s, 10m or 2h", value)
	}
	*into = parsed
	return nil
}
