package tools

import (
	"context"
	"slices"

	"github.com/code-researcher/code-researcher/internal/outline"
	"github.com/code-researcher/code-researcher/tools/internal/textindex"
)

// outlineRevision ends the key of each outline and the name of each view of them. The outlines that have no
// revision misname functions such as "int (name)(int c)", and are right about all else.
const outlineRevision = "2"

// indexOutlines returns the outline of each C or C++ file.
func (s *Searcher) indexOutlines(ctx context.Context, t *tree) ([]textindex.Doc, error) {
	keys := make([]string, len(t.paths))
	oldKeys := make([]string, len(t.paths))
	for file, path := range t.paths {
		if language := outline.LanguageOf(path); language != outline.None {
			oldKeys[file] = t.texts[file].Key() + string(rune(language))
			keys[file] = oldKeys[file] + outlineRevision
		}
	}
	old, err := s.outlineStore.Find(oldKeys)
	if err != nil {
		return nil, err
	}
	if err := s.reviseOutlines(ctx, t, keys, old); err != nil {
		return nil, err
	}
	return s.outlineStore.Build(ctx, s.outlineJob(t, keys, old))
}

// reviseOutlines stores the old outlines under their new keys. Less than a batch is too quick to announce.
func (s *Searcher) reviseOutlines(ctx context.Context, t *tree, keys []string, old []textindex.Doc) error {
	if !slices.ContainsFunc(old, textindex.Doc.Stored) {
		return nil
	}
	job := s.outlineJob(t, slices.Clone(keys), old)
	for file, doc := range old {
		if !doc.Stored() {
			job.Keys[file] = ""
		}
	}
	job.Progress = func(done, total int) {
		if total > filesPerBatch {
			s.progress("stored definitions", done, total)
		}
	}
	_, err := s.outlineStore.Build(ctx, job)
	return err
}

func (s *Searcher) outlineJob(t *tree, keys []string, old []textindex.Doc) textindex.Job {
	return textindex.Job{
		Keys:     keys,
		Batch:    filesPerBatch,
		Progress: func(done, total int) { s.progress("definitions", done, total) },
		Add: func(ctx context.Context, w *textindex.Writer, files []int) error {
			parser, err := outline.NewParser(ctx)
			if err != nil {
				return err
			}
			defer parser.Close()
			for _, file := range files {
				symbols, err := t.findSymbols(ctx, parser, file, old[file])
				if err != nil {
					return err
				}
				if err := writeOutline(w, keys[file], symbols); err != nil {
					return err
				}
			}
			return nil
		},
	}
}

// findSymbols parses a file, unless it has an old outline that must still be right.
func (t *tree) findSymbols(
	ctx context.Context, parser *outline.Parser, file int, old textindex.Doc,
) ([]outline.Symbol, error) {
	source, err := t.text(file).Text()
	if err != nil {
		return nil, err
	}
	if !old.Stored() || outline.MayWrapName(source) {
		return parser.Parse(ctx, outline.LanguageOf(t.paths[file]), source)
	}
	encoded, err := old.Part(0).Text()
	if err != nil {
		return nil, err
	}
	return slices.Collect(outline.Decode(encoded)), nil
}

func writeOutline(w *textindex.Writer, key string, symbols []outline.Symbol) error {
	if err := w.Begin(key); err != nil {
		return err
	}
	w.Part("")
	for tag, line := range outline.Encode(symbols) {
		w.TaggedLine(tag, line)
	}
	return nil
}
