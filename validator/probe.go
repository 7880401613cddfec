package validator

import (
	"context"
	"maps"
	"math/rand/v2"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/validator/internal/mutate"
)

// maxVariations is a variable so that tests can be quick.
var maxVariations = 72

const (
	// Up to maxSamples of the repository's own files, of up to maxSampleSize each, are tried with the variations.
	maxSamples    = 16
	maxSampleSize = 64 << 10
	// variedBytes bounds the memory that the variations take.
	variedBytes = 256 << 20
)

// probe is one more input for the reproducer. Its exported fields are a part of the key of stored outcomes.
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

// neighbours returns the minimised input, and then the repository's samples, spread among the variations of each input.
func (v *validation) neighbours(ctx context.Context) ([]probe, error) {
	inputs, err := v.readInputs(ctx)
	if err != nil {
		return nil, err
	}
	samples, err := v.samples(ctx, v.pinned.Input[0])
	if err != nil {
		return nil, err
	}
	lists := [][]probe{samples}
	for i, input := range inputs {
		// The inputs share the variations, and each gets at least one.
		total := min(maxVariations, variedBytes/(1+len(input)))
		count := 1 + (total-1)/len(inputs)
		lists = append(lists, variations(v.pinned.Input[i], input, count))
	}
	small, err := v.smallProbes(ctx)
	return append(small, interleave(lists)...), err
}

// variations returns up to count variations of an input, and up to as many more of its completed form.
func variations(name string, input []byte, count int) []probe {
	completed := mutate.Completed(input)
	completed = completed[:min(count, len(completed))]
	var probes []probe
	for _, variation := range slices.Concat(mutate.Of(input, count), completed) {
		probes = append(probes, probe{
			Label:   path.Base(name) + " " + variation.How,
			Name:    name,
			Content: store.Hash(variation.Content),
			content: append([]byte{}, variation.Content...), // not nil, even if it is empty
		})
	}
	return probes
}

// interleave takes a probe from each list in turn, so that any first part has some of each.
func interleave(lists [][]probe) []probe {
	longest := slices.MaxFunc(lists, func(a, b []probe) int { return len(a) - len(b) })
	var probes []probe
	for i := range longest {
		for _, list := range lists {
			if i < len(list) {
				probes = append(probes, list[i])
			}
		}
	}
	return probes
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
	for _, entry := range shuffle(entries) {
		if len(ids) < maxSamples && isSample(entry, path.Ext(input)) {
			paths = append(paths, entry.Path)
			ids = append(ids, entry.ID)
		}
	}
	var probes []probe
	err = v.repo.BlobsUpTo(ctx, ids, maxSampleSize, func(i int, content []byte) error {
		if len(content) > 0 {
			probes = append(probes, probe{
				Label:   "the repository's " + paths[i],
				Name:    input,
				Content: store.Hash(content),
				Sample:  true,
				content: content,
			})
		}
		return nil
	})
	return probes, err
}

func isSample(entry git.Entry, extension string) bool {
	return entry.Mode == filemode.Regular && path.Ext(entry.Path) == extension &&
		sampleFolder.MatchString(entry.Path) && path.Base(entry.Path) != "CMakeLists.txt"
}

// corpus returns the files of the case's corpus. They are shuffled, so that those there is time for are a fair sample.
func (v *validation) corpus() []probe {
	corpus := v.pinned.Corpus
	var probes []probe
	for _, name := range shuffle(slices.Sorted(maps.Keys(v.pinned.Files))) {
		if name == corpus || corpus == "." || strings.HasPrefix(name, corpus+"/") {
			label := "the corpus's " + path.Base(name)
			probes = append(probes, probe{Label: label, Name: name, Content: v.pinned.Files[name].Content})
		}
	}
	return probes
}

// shuffle returns a copy in another order, which is the same every time.
func shuffle[T any](items []T) []T {
	items = slices.Clone(items)
	random := rand.New(rand.NewPCG(1, 1))
	random.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items
}
