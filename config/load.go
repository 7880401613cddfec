package config

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"dario.cat/mergo"
	"github.com/adrg/xdg"
	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/input"
	"github.com/code-researcher/code-researcher/internal/text"
)

// Load reads a case file, or the case.yaml in a folder, and lays over it the keys that flags has set.
// With an empty path the flags are the whole case.
func Load(path string, flags Case) (Case, error) {
	here, err := os.Getwd()
	if err != nil {
		return Case{}, err
	}
	var c Case
	if path != "" {
		if c, err = read(path); err != nil {
			return Case{}, err
		}
	} else if strings.Contains(flags.commands(), "CASE_DIR") {
		c.dir = here
	}
	if flags.Kernel != nil && reflect.ValueOf(*flags.Kernel).IsZero() {
		flags.Kernel = nil
	}
	flags.resolve(here)
	if err := mergo.Merge(&c, flags, mergo.WithOverride); err != nil {
		return Case{}, err
	}
	return c, c.check()
}

func read(path string) (Case, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return Case{}, err
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, "case.yaml")
	}
	var c Case
	if err := readYAML(path, &c); err != nil {
		return Case{}, err
	}
	c.dir, c.file = filepath.Dir(path), path
	c.resolve(c.dir)
	return c, nil
}

func readYAML[T any](path string, into *T) error {
	content, err := input.YAML.Read(path)
	if err != nil {
		return err
	}
	if err := decode(asTyped(text.Decode(content)), into); err != nil {
		return fault.Setup("%s: %s", path, strings.TrimSpace(yaml.FormatError(err, false, true)))
	}
	return nil
}

var (
	pasted = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ")
	// Neither a fence nor a tab can start a line of YAML, so mending them changes no valid file.
	fence       = regexp.MustCompile("(?m)^```\\w* *$")
	leadingTabs = regexp.MustCompile(`(?m)^\t+`)
)

// asTyped undoes what editors and web pages do to YAML. Every line keeps its number.
func asTyped(source string) string {
	source = fence.ReplaceAllString(pasted.Replace(source), "")
	return leadingTabs.ReplaceAllStringFunc(source, func(tabs string) string { return strings.Repeat("  ", len(tabs)) })
}

const quotingCure = "write `KEY: VALUE`, and put a command that starts with a sign, or holds `: `, on its own lines under `KEY: |`"

func decode[T any](source string, into *T) error {
	parsed, err := parser.ParseBytes([]byte(source), 0)
	if err != nil {
		return fault.Setup("%s\n%s", strings.TrimSpace(yaml.FormatError(err, false, true)), quotingCure)
	}
	for _, document := range parsed.Docs {
		if document.Body == nil {
			continue
		}
		if err := checkShape("the file", document.Body, reflect.TypeFor[T]()); err != nil {
			return err
		}
		err := yaml.NodeToValue(asWritten(document.Body, reflect.TypeFor[T]()), into, yaml.CustomUnmarshaler(decodeDuration))
		if err != nil {
			return err
		}
	}
	return nil
}

// asWritten reads values as people mean them: a commit such as 1234e56 or 0012345 stays text
// instead of becoming a number, and one value may stand for a list of one.
func asWritten(node ast.Node, kind reflect.Type) ast.Node {
	if kind.Kind() == reflect.Pointer {
		kind = kind.Elem()
	}
	switch value := node.(type) {
	case *ast.NullNode:
	case *ast.MappingNode:
		for _, pair := range value.Values {
			if kind.Kind() == reflect.Map {
				pair.Value = asWritten(pair.Value, kind.Elem())
			} else if kind.Kind() == reflect.Struct {
				_, kinds := fields(kind)
				pair.Value = asWritten(pair.Value, kinds[pair.Key.GetToken().Value])
			}
		}
	case *ast.SequenceNode:
		for i := 0; kind.Kind() == reflect.Slice && i < len(value.Values); i++ {
			value.Values[i] = asWritten(value.Values[i], kind.Elem())
		}
	case *ast.LiteralNode:
		return asWritten(value.Value, kind)
	case *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode, *ast.StringNode, *ast.InfinityNode, *ast.NanNode:
		if kind.Kind() == reflect.String {
			return ast.String(node.GetToken())
		} else if kind.Kind() == reflect.Slice {
			list := ast.Sequence(node.GetToken(), true)
			list.Values = []ast.Node{asWritten(node, kind.Elem())}
			return list
		}
	}
	return node
}

// decodeDuration reads "90s" or "2m", and a bare number as seconds.
func decodeDuration(into *time.Duration, source []byte) error {
	var written string
	if err := yaml.Unmarshal(source, &written); err != nil {
		return err
	}
	if _, err := strconv.ParseFloat(written, 64); err == nil {
		written += "s"
	}
	parsed, err := time.ParseDuration(strings.ReplaceAll(written, " ", ""))
	if err != nil {
		return fault.Setup("%q is not a time; write it as 30s, 10m or 2h", written)
	}
	*into = parsed
	return nil
}

func expandHome(path string) string {
	if rest, found := strings.CutPrefix(path, "~/"); found {
		return filepath.Join(xdg.Home, rest)
	}
	return path
}
