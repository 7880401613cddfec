package main

import (
	"context"
	"errors"
	"math/rand/v2"
	"regexp"
	"strings"

	"github.com/code-researcher/code-researcher/tools"
)

const (
	// sampleSize is how many definitions are drawn, for patterns and for search_definition.
	sampleSize = 200
	// stackDepth is how many of the functions stand in for a crash's stack.
	stackDepth = 5
)

// workload is the questions put to one repository. It is the same on every run.
type workload struct {
	patterns  []string
	functions []tools.Definition
	symbols   []tools.Definition // of every kind
	scope     tools.Scope        // as if the first functions were a crash's stack
}

var placeholders = regexp.MustCompile(`\{(name|stem)\}`)

func newWorkload(ctx context.Context, s *tools.Searcher, patterns string) (*workload, error) {
	w := &workload{scope: tools.Scope{Marked: map[string][]int{}}}
	if err := w.draw(ctx, s); err != nil {
		return nil, err
	}
	for _, frame := range w.functions[:stackDepth] {
		w.scope.Marked[frame.File] = []int{frame.End}
	}
	w.scope.Open = []string{w.functions[0].File}
	next := 0
	fill := func(placeholder string) string {
		name := w.functions[next%len(w.functions)].Name
		next++
		if placeholder == "{stem}" {
			name = name[:(len(name)+1)/2]
		}
		return regexp.QuoteMeta(name)
	}
	for line := range strings.Lines(patterns) {
		line = strings.TrimRight(line, "\r\n")
		if line != "" && !strings.HasPrefix(line, "# ") {
			w.patterns = append(w.patterns, placeholders.ReplaceAllStringFunc(line, fill))
		}
	}
	if len(w.patterns) == 0 {
		return nil, errors.New("the file of patterns is empty")
	}
	return w, nil
}

// draw takes one definition from each of some files, at random but with a fixed seed.
func (w *workload) draw(ctx context.Context, s *tools.Searcher) error {
	random := rand.New(rand.NewPCG(1, 1))
	files := s.Files()
	for _, file := range random.Perm(len(files)) {
		definitions, err := s.Definitions(ctx, files[file])
		if err != nil {
			return err
		}
		if len(definitions) == 0 {
			continue
		}
		d := definitions[random.IntN(len(definitions))]
		w.symbols = append(w.symbols, d)
		if d.Kind == "function" {
			w.functions = append(w.functions, d)
		}
		if len(w.functions) == sampleSize {
			break
		}
	}
	if len(w.functions) < stackDepth {
		return errors.New("the repository has too few C or C++ functions to draw patterns from")
	}
	w.symbols = w.symbols[:min(len(w.symbols), sampleSize)]
	return nil
}

// ask times the ranked answer that the model would get.
func (w *workload) ask(ctx context.Context, s *tools.Searcher, action, argument string) (tools.Answer, cost, error) {
	var answer tools.Answer
	c, err := repeat(3, func() (err error) {
		answer, err = s.Do(ctx, tools.Action{Name: action, Args: []string{argument}}, w.scope)
		return err
	})
	return answer, c, err
}

// posix returns git's options for a pattern, and the pattern in git's dialect.
func posix(pattern string) (options []string, expr string) {
	options = []string{"-E"}
	expr, folded := strings.CutPrefix(pattern, "(?i)")
	if folded {
		options = append(options, "-i")
	}
	return options, strings.ReplaceAll(expr, `\d`, "[0-9]")
}

// agrees checks an answer against a baseline's full list.
// The answer must show all of it, or else a part and say that there is more.
func agrees(shown []string, more bool, all map[string]bool) bool {
	distinct := map[string]bool{}
	for _, result := range shown {
		if !all[result] {
			return false
		}
		distinct[result] = true
	}
	return len(distinct) == len(all) || more && len(shown) > 0
}
