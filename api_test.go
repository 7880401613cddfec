package main

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Each line of apiFile is a path by which an outside program reaches something, and that thing's shape:
//
//	activities.Task.Job      field <activities.Task.Job#1> json:"job"
//	activities.Task.Job#1    type string
//
// PATH#2 is the second of this module's types in the shape of PATH, and PATH.Name is a member of the first.
// A shape names each such type by the first path that reaches it, so an internal type may move or be renamed.
const (
	apiFile = "testdata/api.txt"
	module  = "github.com/code-researcher/code-researcher/"
)

var (
	pathStep   = regexp.MustCompile(`[.#]\w+`)
	typeByPath = regexp.MustCompile(`<[\w/.#]+>`)
)

func TestTheReleasedAPIIsKept(t *testing.T) {
	today := loadAPI(t)
	if *update {
		addLines(t, today.unlisted(readLines(t)))
	}
	lines := readLines(t)
	require.NotEmpty(t, lines)
	for _, line := range lines {
		found := today.resolve(line.path)
		if found.Object == nil {
			t.Errorf("%s is gone", line.path)
			continue
		}
		want := typeByPath.ReplaceAllStringFunc(line.shape, today.nameAt)
		got := found.describe(fullName)
		// A struct may become comparable, but not cease to be.
		if got != want && got != want+" comparable" {
			t.Errorf("%s has changed\nwas: %s\nnow: %s", line.path, want, got)
		}
	}
}

type apiLine struct{ path, shape string }

func readLines(t *testing.T) []apiLine {
	content, err := os.ReadFile(apiFile)
	require.NoError(t, err)
	var lines []apiLine
	for line := range strings.Lines(string(content)) {
		path, shape, _ := strings.Cut(line, " ")
		lines = append(lines, apiLine{path, strings.TrimSpace(shape)})
	}
	return lines
}

// api holds the packages that an outside program can import, by their folders.
type api map[string]*types.Package

func loadAPI(t *testing.T) api {
	// Go reuses a test's result until something changes that the test itself has opened.
	err := filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if path == ".git" && entry.IsDir() {
			return fs.SkipDir
		}
		return err
	})
	require.NoError(t, err)

	compiled := compiledPackages(t)
	reader := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(compiled[path])
	})
	public := api{}
	for path := range compiled {
		if slices.Contains(strings.Split(path, "/"), "internal") {
			continue
		}
		pkg, err := reader.Import(path)
		require.NoError(t, err)
		public[strings.TrimPrefix(path, module)] = pkg
	}
	return public
}

// compiledPackages returns the file that holds each library's types, by import path.
// Asking go/packages instead would let a test's needs move the product's own libraries.
func compiledPackages(t *testing.T) map[string]string {
	const format = `{{if and .GoFiles (ne .Name "main")}}{{.ImportPath}} {{.Export}}{{end}}`
	list := exec.CommandContext(t.Context(), "go", "list", "-export", "-f", format, "./...")
	list.Stderr = os.Stderr
	output, err := list.Output()
	require.NoError(t, err)
	files := map[string]string{}
	for line := range strings.Lines(string(output)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		files[path] = file
	}
	return files
}

// symbol is a type, a function, a constant, a variable, a field or a method. Only a field has a tag.
type symbol struct {
	types.Object
	tag string
}

// resolve returns what a path leads to today, or the zero symbol.
func (a api) resolve(path string) symbol {
	folder, _, _ := strings.Cut(path, ".")
	if a[folder] == nil {
		return symbol{}
	}
	steps := pathStep.FindAllString(path, -1)
	found := symbol{Object: a[folder].Scope().Lookup(steps[0][1:])}
	for _, step := range steps[1:] {
		if found.Object != nil {
			found = found.follow(step)
		}
	}
	return found
}

func (s symbol) follow(step string) symbol {
	if step[0] == '#' {
		for i, named := range s.mentions() {
			if step == fmt.Sprint("#", i+1) {
				return symbol{Object: named.Obj()}
			}
		}
		return symbol{}
	}
	owner := s
	if !s.isType() {
		owner = s.follow("#1")
	}
	if owner.Object == nil {
		return symbol{}
	}
	return member(owner.Type(), step[1:])
}

// member finds a field or a method, which may be promoted.
func member(owner types.Type, name string) symbol {
	object, route, _ := types.LookupFieldOrMethod(owner, true, nil, name)
	found := symbol{Object: object}
	if _, isField := object.(*types.Var); !isField {
		return found
	}
	for _, index := range route {
		if pointer, isPointer := owner.Underlying().(*types.Pointer); isPointer {
			owner = pointer.Elem()
		}
		fields := owner.Underlying().(*types.Struct)
		found.tag = fields.Tag(index)
		owner = fields.Field(index).Type()
	}
	return found
}

func (s symbol) isType() bool {
	_, isType := s.Object.(*types.TypeName)
	return isType
}

// mentions returns this module's types in a symbol's shape, in order.
func (s symbol) mentions() []*types.Named {
	var all []*types.Named
	s.describe(func(named *types.Named) string {
		all = append(all, named)
		return ""
	})
	return all
}

// nameAt turns <PATH> into the name that the type has today.
func (a api) nameAt(bracketed string) string {
	found := a.resolve(strings.Trim(bracketed, "<>"))
	if found.Object == nil {
		return bracketed
	}
	return spell(found.Type(), fullName)
}

// namer spells one of this module's types.
type namer func(*types.Named) string

func fullName(named *types.Named) string { return strings.TrimPrefix(named.String(), module) }

// describe returns a symbol's shape: all that a program may rely on.
func (s symbol) describe(name namer) string {
	switch object := s.Object.(type) {
	case *types.Const:
		return "const " + spell(s.Type(), name) + " = " + object.Val().ExactString()
	case *types.Func:
		if receiver := object.Signature().Recv(); receiver != nil && strings.HasPrefix(receiver.Type().String(), "*") {
			return "pointer " + spell(s.Type(), name)
		}
		return spell(s.Type(), name)
	case *types.Var:
		kind := "var "
		if object.Embedded() {
			kind = "embedded "
		} else if object.IsField() {
			kind = "field "
		}
		return strings.TrimSpace(kind + spell(s.Type(), name) + " " + s.tag)
	}
	if _, isStruct := s.Type().Underlying().(*types.Struct); !isStruct {
		return "type " + spell(s.Type().Underlying(), name)
	}
	if types.Comparable(s.Type()) {
		return "type struct comparable"
	}
	return "type struct"
}

// spell writes a type as Go does, but with no names of parameters.
func spell(t types.Type, name namer) string {
	switch t := t.(type) {
	case *types.Alias:
		if isOurs(t.Obj()) {
			return spell(t.Rhs(), name)
		}
	case *types.Named:
		if isOurs(t.Obj()) {
			return name(t)
		}
	case *types.Pointer:
		return "*" + spell(t.Elem(), name)
	case *types.Slice:
		return "[]" + spell(t.Elem(), name)
	case *types.Map:
		return "map[" + spell(t.Key(), name) + "]" + spell(t.Elem(), name)
	case *types.Signature:
		parameters := spellAll(t.Params(), name)
		if t.Variadic() {
			parameters += "..."
		}
		return strings.TrimSuffix("func("+parameters+") ("+spellAll(t.Results(), name)+")", " ()")
	}
	return t.String()
}

func spellAll(tuple *types.Tuple, name namer) string {
	var all []string
	for variable := range tuple.Variables() {
		all = append(all, spell(variable.Type(), name))
	}
	return strings.Join(all, ", ")
}

func isOurs(object types.Object) bool {
	return object.Pkg() != nil && strings.HasPrefix(object.Pkg().Path(), module)
}
