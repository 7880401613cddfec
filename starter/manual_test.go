package starter

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	markdown "github.com/yuin/goldmark/text"

	"github.com/code-researcher/code-researcher/config"
)

// The manual's examples are checked by the words after a block's opening fence:
//
//	sh, or an indented block   each call of code-researcher must parse
//	yaml                       it must be YAML, and load as a case if it has a `repo`
//	LANGUAGE file=NAME         it is written to that file, for the blocks that are run
//	sh run                     it is run, in the page's order, in one empty folder
//	sh run slow                likewise, but only by `make test-recipes`

// listing is one block of code.
type listing struct {
	// words follow the opening fence.
	words []string
	code  string
}

func (l listing) is(word string) bool { return slices.Contains(l.words, word) }

// file returns the name that the block is written to, if it has one.
func (l listing) file() string {
	for _, word := range l.words {
		if name, found := strings.CutPrefix(word, "file="); found {
			return name
		}
	}
	return ""
}

type manualPage struct {
	path           string
	listings       []listing
	links, anchors []string
}

func readManual(t *testing.T) []manualPage {
	var pages []manualPage
	for _, pattern := range []string{"../*.md", "../docs/*.md", "../testdata/*/README.md"} {
		paths, err := filepath.Glob(pattern)
		require.NoError(t, err)
		require.NotEmpty(t, paths)
		for _, path := range paths {
			pages = append(pages, readManualPage(t, path))
		}
	}
	return pages
}

func readManualPage(t *testing.T, path string) manualPage {
	source, err := os.ReadFile(path)
	require.NoError(t, err)
	p := manualPage{path: path}
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(markdown.NewReader(source))
	require.NoError(t, ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if entering {
			p.addNode(node, source)
		}
		return ast.WalkContinue, nil
	}))
	return p
}

var notInAnchors = regexp.MustCompile(`[^\pL\pN_ -]`)

func (p *manualPage) addNode(node ast.Node, source []byte) {
	switch node := node.(type) {
	case *ast.CodeBlock:
		p.listings = append(p.listings, listing{[]string{"sh"}, string(node.Lines().Value(source))})
	case *ast.FencedCodeBlock:
		if node.Info != nil {
			words := strings.Fields(string(node.Info.Value(source)))
			p.listings = append(p.listings, listing{words, string(node.Lines().Value(source))})
		}
	case *ast.Link:
		p.links = append(p.links, string(node.Destination))
	case *ast.Image:
		p.links = append(p.links, string(node.Destination))
	case *ast.Heading:
		p.addAnchor(string(node.Lines().Value(source)))
	}
}

// addAnchor names a heading as GitHub does.
func (p *manualPage) addAnchor(heading string) {
	name := notInAnchors.ReplaceAllString(strings.ToLower(heading), "")
	name = strings.ReplaceAll(name, " ", "-")
	anchor := name
	for n := 1; slices.Contains(p.anchors, anchor); n++ {
		anchor = fmt.Sprintf("%s-%d", name, n)
	}
	p.anchors = append(p.anchors, anchor)
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	for _, p := range readManual(t) {
		for _, link := range p.links {
			assert.NoError(t, checkLink(t, p.path, link), "%s links to %s", p.path, link)
		}
	}
}

// checkLink does not follow links that leave the repository.
func checkLink(t *testing.T, page, link string) error {
	address, err := url.Parse(link)
	if err != nil || address.IsAbs() {
		return err
	}
	target := page
	if address.Path != "" {
		target = filepath.Join(filepath.Dir(page), address.Path)
	}
	if _, err := os.Stat(target); err != nil || address.Fragment == "" {
		return err
	}
	anchors := readManualPage(t, target).anchors
	if !slices.Contains(anchors, address.Fragment) {
		return fmt.Errorf("its headings are %q", anchors)
	}
	return nil
}

func TestTheManualsCommandsParseAndItsCasesLoad(t *testing.T) {
	var sawCommand, sawCase bool
	for _, p := range readManual(t) {
		for _, l := range p.listings {
			if l.is("sh") && strings.Contains(l.code, "code-researcher ") {
				commands, err := commandsIn(l.code)
				assert.NoError(t, err, "%s:\n%s", p.path, l.code)
				sawCommand = sawCommand || len(commands) > 0
			}
			if l.is("yaml") {
				isCase, err := checkYAML(t, l.code)
				assert.NoError(t, err, "%s:\n%s", p.path, l.code)
				sawCase = sawCase || isCase
			}
		}
	}
	require.True(t, sawCommand)
	require.True(t, sawCase)
}

// checkYAML parses a document, and loads it if it is a case.
func checkYAML(t *testing.T, document string) (isCase bool, err error) {
	var keys map[string]any
	if err := yaml.Unmarshal([]byte(document), &keys); err != nil || keys["repo"] == nil {
		return false, err
	}
	file := filepath.Join(t.TempDir(), "case.yaml")
	require.NoError(t, os.WriteFile(file, []byte(document), 0o600))
	_, err = config.Load(file, config.Case{})
	return true, err
}
