package main

import (
	"context"
	"errors"
	"math/rand/v2"
	"regexp"
	"strings"

	"github.com/code-researcher/code-researcher/tools"
)

// sampleSize is how many definitions are drawn, for patterns and for search_definition.
const sampleSize = 200

// workload is the questions put to one repository. It is the same on every run.
type workload struct {
	patterns  []string
	functions []tools.Definition
	symbols   []tools.Definition // of every kind
	scope     tools.Scope        // as if the first functions were a crash's stack
}

var placeholder = regexp.MustCompile(`\{(name|stem)\}`)

func newWorkload(ctx context.Context, s *tools.Searcher, patterns string) (*workload, error) {
	w := &workload{scope: tools.Scope{Marked: map[string][]int{}}}
	if err := w.draw(ctx, s); err != nil {
		return nil, err
	}
	for _, frame := range w.functions[:5] {
		w.scope.Marked[frame.File] = []int{frame.End}
	}
	w.scope.Open = []string{w.functions[0].File}
	next := 0
	for line := range strings.Lines(patterns) {
		if line = strings.TrimRight(line, "\r\n"); line == "" || strings.HasPrefix(line, "# ") {
			continue
		}
		w.patterns = append(w.patterns, placeholder.ReplaceAllStringFunc(line, func(kind string) string {
			name := w.functions[next%len(w.functions)].Name
			if next++; kind == "{stem}" {
				name = name[:(len(name)+1)/2]
			}
			return regexp.QuoteMeta(name)
		}))
	}
	if len(w.patterns) == 0 {
		return nil, errors.New("the file of patterns is empty")
	}
	return w, nil
}

func (w *workload) draw(ctx context.Context, s *tools.Searcher) error {
	random, files := rand.New(rand.NewPCG(1, 1)), s.Files()
	for _, file := range random.Perm(len(files)) {
		definitions, err := s.Definitions(ctx, files[file])
		if err != nil {
			return err
		}
		if len(definitions) == 0 {
			continue
		}
		d := definitions[random.IntN(len(definitions))]
		if w.symbols = append(w.symbols, d); d.Kind == "function" {
			w.functions = append(w.functions, d)
		}
		if len(w.functions) == sampleSize {
			break
		}
	}
	if len(w.functions) < 5 {
		return errors.New("the repository has too few C or C++ functions to draw patterns from")
	}
	w.symbols = w.symbols[:min(len(w.symbols), sampleSize)]
	return nil
}

// ask times the ranked answer that the model would get.
func (w *workload) ask(ctx context.Context, s *tools.Searcher, action, argument string) (answer tools.Answer, c cost, err error) {
	c, err = repeat(3, func() (err error) {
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

// agrees checks an answer against a baseline's full list: all of it is shown, or a part and a note that there is more.
func agrees(shown []string, more bool, all map[string]bool) bool {
	distinct := map[string]bool{}
	for _, result := range shown {
		if distinct[result] = true; !all[result] {
			return false
		}
	}
	return len(distinct) == len(all) || more && len(shown) > 0
}
