package validator

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/validator/internal/logdiff"
	"github.com/code-researcher/code-researcher/validator/internal/mutate"
)

// maxVariations is a variable so that tests can be quick.
var maxVariations = 72

const (
	// maxSamples of the repository's own files, of up to maxSampleSize each, are tried with the variations.
	maxSamples    = 16
	maxSampleSize = 64 << 10
	// variedBytes bounds the memory that the variations take.
	variedBytes = 256 << 20
	// One probe gets probeSlack times as long as the crash took, and leastProbeTime on top: a variation often loops.
	probeSlack     = 4
	leastProbeTime = 3 * time.Second
)

// probe is one more input for the reproducer.
type probe struct {
	// Label says where the input comes from.
	Label string
	// Name is the file of the case that holds the input while it runs. A variation takes the
	// crashing input's place, since a program may go by a file's name or open the files beside it.
	Name    string
	Content store.Ref
	// Sample marks one of the repository's own files.
	Sample bool
	// content is nil for a file of the corpus, which is in its place already.
	content []byte
}

// variations returns the repository's samples, spread among the variations of each input.
func (v *validation) variations(ctx context.Context) ([]probe, error) {
	inputs, err := v.inputs(ctx)
	if err != nil {
		return nil, err
	}
	samples, err := v.samples(ctx, v.pinned.Input[0])
	lists := [][]probe{samples}
	for i, input := range inputs {
		var list []probe
		count := 1 + (min(maxVariations, variedBytes/(1+len(input)))-1)/len(inputs)
		completed := mutate.Completed(input)
		for _, variation := range append(mutate.Of(input, count), completed[:min(count, len(completed))]...) {
			name := v.pinned.Input[i]
			list = append(list, probe{Label: path.Base(name) + " " + variation.How, Name: name, Content: store.Hash(variation.Content), content: append([]byte{}, variation.Content...)})
		}
		lists = append(lists, list)
	}
	var probes []probe
	for i := range len(slices.MaxFunc(lists, func(a, b []probe) int { return len(a) - len(b) })) {
		for _, list := range lists {
			probes = append(probes, list[min(i, len(list)):min(i+1, len(list))]...)
		}
	}
	return probes, err
}

var sampleFolder = regexp.MustCompile(`(?i)(^|/)[^/]*(test|example|sample|corpus|corpora|seed|fixture)[^/]*/`)

// samples picks files that have the input's extension from the repository's tests and examples.
// Most variations of a crashing input are malformed, and these show what happens to well-formed ones.
func (v *validation) samples(ctx context.Context, input string) ([]probe, error) {
	if path.Ext(input) == "" {
		return nil, nil
	}
	entries, err := v.repo.Entries(ctx, v.pinned.Commit)
	if err != nil {
		return nil, err
	}
	var paths, ids []string
	for _, entry := range shuffled(entries) {
		if len(ids) < maxSamples && entry.Mode == filemode.Regular && path.Ext(entry.Path) == path.Ext(input) &&
			sampleFolder.MatchString(entry.Path) && path.Base(entry.Path) != "CMakeLists.txt" {
			paths, ids = append(paths, entry.Path), append(ids, entry.ID)
		}
	}
	var probes []probe
	err = v.repo.BlobsUpTo(ctx, ids, maxSampleSize, func(i int, content []byte) error {
		if len(content) > 0 {
			probes = append(probes, probe{Label: "the repository's " + paths[i], Name: input, Content: store.Hash(content), Sample: true, content: content})
		}
		return nil
	})
	return probes, err
}

// corpus is shuffled so that the part which there is time for is a fair one.
func (v *validation) corpus() []probe {
	var probes []probe
	for _, name := range shuffled(slices.Sorted(maps.Keys(v.pinned.Files))) {
		if name == v.pinned.Corpus || v.pinned.Corpus == "." || strings.HasPrefix(name, v.pinned.Corpus+"/") {
			probes = append(probes, probe{Label: "the corpus's " + path.Base(name), Name: name, Content: v.pinned.Files[name].Content})
		}
	}
	return probes
}

func shuffled[T any](items []T) []T {
	items = slices.Clone(items)
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items
}

// outcome is what one build does with a probe.
type outcome struct {
	// Report is set if it crashed or hung.
	Report *crash.Report `json:"report,omitempty"`
	// Ending is otherwise its exit status in words. Output is the hash of all that it printed, and Shown a part of that.
	Ending string    `json:"ending,omitempty"`
	Output store.Ref `json:"output,omitempty"`
	Shown  string    `json:"shown,omitempty"`
}

func (o outcome) succeeded() bool { return o.Ending == "exit status 0" }

func (o outcome) equal(other outcome) bool {
	if o.Report != nil && other.Report != nil {
		return crash.Same(o.Report, other.Report)
	}
	return o.Ending == other.Ending && o.Output == other.Output
}

func (o outcome) String() string {
	if o.Report != nil {
		return text.Clip(o.Report.Text, maxExcerpt)
	}
	return o.Ending + "\n" + o.Shown
}

// bench runs probes on whichever build the work folder holds. Both builds run there, at the same paths
// and free to write, so that nothing but the patch sets them apart.
type bench struct {
	program
	box     sandbox.Box
	caseDir string
	timeout time.Duration
}

// bench readies the work folder, which holds the wanted build, with a copy of the case's files that can be changed.
func (v *validation) bench() (bench, error) {
	b := bench{program: program{v.Validator}, box: v.box(v.tree.Work(), true), caseDir: filepath.Join(string(v.tree.Work()), "case")}
	if b.timeout = b.program.timeout(); !v.original.IsHang() {
		b.timeout = min(b.timeout, leastProbeTime+probeSlack*v.baseline.Slowest)
	}
	b.box.Mounts[slices.IndexFunc(b.box.Mounts, func(m sandbox.Mount) bool { return m.Guest == guestCase })].Host = b.caseDir
	b.box.Env = append(b.box.Env, "CASE_DIR="+b.box.Path(guestCase))
	if err := errors.Join(v.tree.MarkDirty(), os.RemoveAll(b.caseDir)); err != nil {
		return b, err
	}
	for name := range v.pinned.Files {
		if err := b.putBack(name); err != nil {
			return b, err
		}
	}
	return b, nil
}

func (b bench) putBack(name string) error {
	file := filepath.Join(b.caseDir, name)
	return errors.Join(os.MkdirAll(filepath.Dir(file), 0o755), os.RemoveAll(file), os.Link(filepath.Join(b.Validator.caseDir, name), file))
}

func (b bench) try(ctx context.Context, p probe) (_ outcome, err error) {
	if file := filepath.Join(b.caseDir, p.Name); p.content != nil {
		if err := os.Remove(file); err != nil { // it is a link to the snapshot's own file
			return outcome{}, err
		}
		defer func() { err = errors.Join(err, b.putBack(p.Name)) }()
		if err := os.WriteFile(file, p.content, 0o555); err != nil {
			return outcome{}, err
		}
	}
	t, err := b.reproduce(ctx, b.box, path.Join(guestCase, p.Name), b.timeout)
	if err != nil {
		return outcome{}, fmt.Errorf("run %s: %w", p.Label, err)
	} else if t.ending == crashed {
		t.report.Text = text.Clip(t.report.Text, maxExcerpt)
		return outcome{Report: t.report}, nil
	}
	steady := logdiff.Normalize(t.output)
	return outcome{Ending: t.detail, Output: store.Hash([]byte(steady)), Shown: text.Ends(tidy([]byte(steady)), maxExcerpt/4)}, nil
}
