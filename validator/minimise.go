package validator

import (
	"context"
	"path"
	"slices"
	"time"

	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
)

// An input of up to tinyInput bytes can be read at a glance, and is not worth a run.
const tinyInput = 16

// Minimised is what came of the attempt to make the crashing input smaller.
type Minimised = runs.Minimised

// minimiseRequest tells apart the stored results for one tree and case.
type minimiseRequest struct {
	Report store.Ref
	Budget time.Duration
}

// Minimise looks, for about as long as the budget, for a smaller input that crashes the unpatched build in the same
// way. It works on the first of the case's inputs that shows the baseline's crash. The result is stored, and a
// second call returns it. Put it in the baseline's Minimised, and Judge tries the small input too.
func (v *Validator) Minimise(ctx context.Context, baseline runs.Baseline, budget time.Duration) (Minimised, error) {
	if v.pinned.Kernel != nil && baseline.Reproduced() {
		return Minimised{Summary: "A kernel's reproducer is not minimised."}, nil
	}
	if len(v.pinned.Input) == 0 || !baseline.Reproduced() {
		return Minimised{}, nil
	}
	inputs, err := v.readInputs(ctx)
	if err != nil {
		return Minimised{}, err
	}
	if !slices.ContainsFunc(inputs, func(input []byte) bool { return len(input) > tinyInput }) {
		return Minimised{Summary: alreadyTiny}, nil
	}
	current, err := v.newValidation(ctx, baseline, nil)
	if err != nil {
		return Minimised{}, err
	}
	defer current.close()
	if err := current.openTree(ctx); err != nil {
		return Minimised{}, err
	}
	key, err := baselineKey(current.session, "", minimiseRequest{baseline.Report, budget})
	if err != nil {
		return Minimised{}, err
	}
	return store.Once(ctx, v.blobs, key, func() (Minimised, error) { return current.minimise(ctx, inputs, budget) })
}

const alreadyTiny = "The input is too small to be worth minimising."

func (v *validation) minimise(ctx context.Context, inputs [][]byte, budget time.Duration) (_ Minimised, err error) {
	if v.release, err = v.reserve(ctx, v.target.need(nil)); err != nil {
		return Minimised{}, err
	}
	began := time.Now()
	m := &minimiser{validation: v, budget: budget, deadline: began.Add(budget)}
	if err := m.run(ctx, inputs); err != nil {
		return Minimised{}, err
	}
	m.result.Took = time.Since(began)
	return m.result, nil
}

// smallProbes returns the minimised input, if there is one, as a probe in the place of its original.
func (v *validation) smallProbes(ctx context.Context) ([]probe, error) {
	small := v.baseline.Minimised
	if small.Input == "" {
		return nil, nil
	}
	content, err := v.blobs.Get(ctx, small.Input)
	label := "the minimised " + path.Base(small.Name)
	return []probe{{Label: label, Name: small.Name, Content: small.Input, content: content}}, err
}
