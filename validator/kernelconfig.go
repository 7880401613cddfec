package validator

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/buildtree"
	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/kernel/kbuild"
	"github.com/code-researcher/code-researcher/internal/kernel/narrow"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/text"
)

// A large configuration is first cut down to what the crash seems to need, and widened until the crash comes.
// The store remembers how far that has gone, so that all later calls, on any host, use the same kernel.

// width says how much of a configuration is built.
type width string

const (
	small width = "small"
	wider width = "wider"
	whole width = "whole"
)

// narrowing is the configuration in use. Config is empty for the whole one.
type narrowing struct {
	Width  width  `json:"width"`
	Config string `json:"config,omitempty"`
}

// configFault marks a failure of the unpatched kernel that a wider configuration may not have.
type configFault struct{ error }

func (f configFault) Unwrap() error { return f.error }

// maxReason has room for the line of a boot or a build that says what went wrong.
const maxReason = 400

// widening calls try until it is content, or has had a kernel's whole configuration. With any other case it calls
// it once. isLast tells it that no other call will follow.
func (v *Validator) widening(ctx context.Context, try func(s *session, isLast bool) (content bool, err error)) error {
	k, isKernel := v.target.(*kernel)
	once := func(isLast bool) (bool, error) {
		s := v.newSession()
		defer s.close()
		return try(s, isLast)
	}
	if !isKernel || !k.mayNarrow() {
		_, err := once(true)
		return err
	}
	for {
		current, err := k.narrowing(ctx)
		if err != nil {
			return err
		}
		content, err := once(current.Width == whole)
		mayPass := errors.As(err, new(configFault))
		switch {
		case mayPass && current.Width == whole:
			// The configuration was not at fault, so the next try starts small again.
			return errors.Join(err, k.setWidth(ctx, small))
		case current.Width == whole || content || err != nil && !mayPass:
			return err
		}
		next := map[width]width{small: wider, wider: whole}[current.Width]
		reason := "the crash did not come, or the tests failed"
		if err != nil {
			reason = text.Line(err.Error(), maxReason)
		}
		if v.onProgress != nil {
			v.onProgress(fmt.Sprintf("Going on to the %s configuration: %s", next, reason))
		}
		if err := k.setWidth(ctx, next); err != nil {
			return err
		}
	}
}

// mayNarrow is false in the published method, which builds the whole configuration.
func (k *kernel) mayNarrow() bool { return k.pinned.Narrowed && k.switches.ExtraChecks }

func (k *kernel) narrowingKey() (string, error) {
	key, err := store.Key([]string{
		k.pinned.Commit, k.arch.Name, k.Compiler, string(k.pinned.Reported), string(k.pinned.Files[k.Config].Content),
		string(k.pinned.Files[k.Reproducer].Content), string(k.pinned.Files[k.SyzProgram].Content),
	})
	return "configurations/" + key + ".json", err
}

// narrowing asks the store each time, since another process may have widened the configuration.
func (k *kernel) narrowing(ctx context.Context) (narrowing, error) {
	if !k.mayNarrow() {
		return narrowing{Width: whole}, nil
	}
	key, err := k.narrowingKey()
	if err != nil {
		return narrowing{}, err
	}
	return store.Once(ctx, k.blobs, key, func() (narrowing, error) { return k.narrowTo(ctx, small) })
}

func (k *kernel) setWidth(ctx context.Context, to width) error {
	key, err := k.narrowingKey()
	if err != nil {
		return err
	}
	next, err := k.narrowTo(ctx, to)
	if err != nil {
		return err
	}
	return store.Write(ctx, k.blobs, key, next)
}

// kconfig returns the configuration that is built.
func (k *kernel) kconfig(ctx context.Context) ([]byte, error) {
	current, err := k.narrowing(ctx)
	if err != nil {
		return nil, err
	}
	if current.Width == whole {
		return k.caseFile(k.Config)
	}
	return []byte(current.Config), nil
}

func (k *kernel) narrowTo(ctx context.Context, to width) (narrowing, error) {
	if to == whole {
		return narrowing{Width: whole}, nil
	}
	request, err := k.narrowRequest(ctx)
	if err != nil {
		return narrowing{}, err
	}
	request.Wider = to == wider
	config := kbuild.Options(narrow.Config(request)).Format()
	// After an interruption, files that could not be read were taken for absent ones.
	return narrowing{Width: to, Config: string(config)}, ctx.Err()
}

func (k *kernel) narrowRequest(ctx context.Context) (narrow.Request, error) {
	request := narrow.Request{
		Kconfig: map[string][]byte{}, Read: k.treeReader(ctx), ArchFolder: k.arch.Folder,
		Guest: slices.Concat(k.arch.Firmware, k.arch.Disk.Options, k.arch.Network.Options, kbuild.Forced(k.arch).On()),
	}
	config, err := k.caseFile(k.Config)
	if err != nil {
		return request, err
	}
	request.Whole = kbuild.ParseConfig(config)
	for _, name := range []string{k.Reproducer, k.SyzProgram} {
		program, err := k.caseFile(name)
		if err != nil {
			return request, err
		}
		request.Programs = append(request.Programs, program)
	}
	if request.Report, err = store.Load[*crash.Report](ctx, k.blobs, k.pinned.Reported); err != nil {
		return request, err
	}
	if isCompat(request.Report) {
		request.Guest = append(request.Guest, "IA32_EMULATION")
	}
	entries, err := k.repo.Entries(ctx, k.pinned.Commit)
	if err != nil {
		return request, err
	}
	var paths, kconfigs, ids []string
	for _, entry := range entries {
		paths = append(paths, entry.Path)
		if strings.HasPrefix(path.Base(entry.Path), "Kconfig") {
			kconfigs = append(kconfigs, entry.Path)
			ids = append(ids, entry.ID)
		}
	}
	request.Report.Localize(paths)
	return request, k.repo.Blobs(ctx, ids, func(i int, content []byte) error {
		request.Kconfig[kconfigs[i]] = slices.Clone(content)
		return nil
	})
}

func (k *kernel) treeReader(ctx context.Context) narrow.ReadFile {
	return func(name string) []byte {
		content, _ := k.repo.ReadFile(ctx, k.pinned.Commit, name) // most folders have only one of their two makefiles
		return content
	}
}

// describeConfig says which configuration a tree was built with, if there was a choice.
func (k *kernel) describeConfig(ctx context.Context, files *buildtree.Copy) (string, error) {
	current, err := k.narrowing(ctx)
	if err != nil || !k.mayNarrow() && !k.WholeConfig {
		return "", err
	}
	tree := kbuild.Tree{Out: files.Out()}
	built := len(tree.Options().On())
	switch {
	case current.Width != whole:
		return fmt.Sprintf("The kernel was built with a %s configuration that was derived for this crash. "+
			"It has %d of the whole one's %d options.",
			current.Width, built, len(tree.Beside(wholeFolder).Options().On())), nil
	case k.mayNarrow():
		return "The kernel was built with the whole configuration, since smaller ones were not enough.", nil
	}
	return "The kernel was built with the whole configuration.", nil
}

// wholeFolder is where a narrowed tree has the whole configuration, ready to compile single files.
const wholeFolder = "whole-config"

// prepareWhole does nothing unless the tree's configuration is a narrowed one.
func (k *kernel) prepareWhole(ctx context.Context, tree kbuild.Tree) error {
	current, err := k.narrowing(ctx)
	if err != nil || current.Width == whole {
		return err
	}
	config, err := k.caseFile(k.Config)
	if err != nil {
		return err
	}
	beside := tree.Beside(wholeFolder)
	const step, cure = "preparing the whole configuration", "correct kernel.config or kernel.compiler"
	result, err := beside.Configure(ctx, "", config)
	if err != nil {
		return err
	}
	if err := setupFault(result, step, cure); err != nil {
		return err
	}
	// The whole one may have to be built in the end, hours from now.
	if err := beside.CheckTools(ctx); err != nil {
		return err
	}
	if result, err = beside.Prepare(ctx); err != nil {
		return err
	}
	return setupFault(result, step, cure)
}
