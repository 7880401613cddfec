package config

import (
	"reflect"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/text"
)

// checkShape refuses an unknown key or a value of the wrong form, in the user's terms and not the decoder's.
func checkShape(name string, node ast.Node, target reflect.Type) error {
	target = indirect(target)
	if problem := shapeProblem(node, target); problem != "" {
		return fault.Setup("line %d: %s %s", node.GetToken().Position.Line, name, problem)
	}
	mapping, ok := node.(*ast.MappingNode)
	if !ok {
		return nil
	}
	for _, pair := range mapping.Values {
		key := pair.Key.GetToken()
		inner, known := valueType(target, key.Value)
		if !known {
			return fault.Setup("line %d: unknown key %q; %s",
				key.Position.Line, key.Value, suggestKey(target, key.Value))
		}
		if err := checkShape("`"+key.Value+"`", pair.Value, inner); err != nil {
			return err
		}
	}
	return nil
}

// shapeProblem says why a value cannot be of a type, in words that follow its name. It is empty if the value fits.
func shapeProblem(node ast.Node, target reflect.Type) string {
	switch value := node.(type) {
	case *ast.TagNode:
		if !strings.HasPrefix(value.Start.Value, "!!") {
			return "starts with `!`, which YAML would drop; " + quotingCure
		}
	case *ast.MappingNode:
		if !takesKeys(target) {
			return "takes a value, not keys; " + quotingCure
		}
	case *ast.SequenceNode, *ast.StringNode:
		switch {
		case takesKeys(target):
			return "takes keys; write each on a line of its own, as `KEY: VALUE`"
		case node.Type() == ast.SequenceType && target.Kind() != reflect.Slice:
			return "takes one value, not a list; join commands with &&"
		case target == reflect.TypeFor[int]() && strings.Trim(node.GetToken().Value, "0123456789") != "":
			return "takes a whole number; write it without a unit"
		}
	}
	return ""
}

func indirect(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

func takesKeys(t reflect.Type) bool { return t.Kind() == reflect.Struct || t.Kind() == reflect.Map }

// valueType returns the type of what a map or a struct holds under a key.
func valueType(t reflect.Type, key string) (inner reflect.Type, known bool) {
	if t.Kind() == reflect.Map {
		return t.Elem(), true
	}
	_, types := yamlFields(t)
	inner, known = types[key]
	return inner, known
}

// suggestKey names the key that was probably meant. It also knows one that lacks its indent or is spelt as its flag is.
func suggestKey(t reflect.Type, unknown string) string {
	keys, types := yamlFields(t)
	underscored := strings.NewReplacer("-", "_", ".", "_").Replace(unknown)
	for _, key := range keys {
		block := types[key]
		if block.Kind() != reflect.Pointer || block.Elem().Kind() != reflect.Struct {
			continue
		}
		innerKeys, _ := yamlFields(block.Elem())
		if innerKey := strings.TrimPrefix(underscored, key+"_"); slices.Contains(innerKeys, innerKey) {
			return "indent `" + innerKey + ":` under `" + key + ":`"
		}
	}
	return text.Suggest(unknown, keys)
}

// yamlFields returns a struct's keys in order, and the type of each.
func yamlFields(t reflect.Type) (keys []string, types map[string]reflect.Type) {
	types = map[string]reflect.Type{}
	for field := range t.Fields() {
		if key := field.Tag.Get("yaml"); key != "" {
			keys = append(keys, key)
			types[key] = field.Type
		}
	}
	return keys, types
}
