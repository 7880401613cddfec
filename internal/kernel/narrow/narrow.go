// Package narrow derives from a kernel's configuration a smaller one, in which one crash should still come.
//
// It only turns options off, and the tree's own tools then settle what follows from that. So a wrong guess
// costs a build in which the crash stays away, and the caller goes on to a wider configuration.
package narrow

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/crash"
)

// Request describes a configuration and a crash.
type Request struct {
	// Kconfig holds the tree's Kconfig files by their paths, and Read gives any other file.
	Kconfig    map[string][]byte
	Read       ReadFile
	ArchFolder string
	// Whole maps the names of options, without CONFIG_, to their values.
	Whole map[string]string
	// Report names its files by their paths in the tree.
	Report *crash.Report
	// Programs are the reproducer's forms, in C or in syzkaller's language.
	Programs [][]byte
	// Guest lists the options of the guest's hardware.
	Guest []string
	// Wider also keeps the whole of each subsystem that the crash touches.
	Wider bool
}

var (
	// coreFolders and coreFiles define the features that stay on. The sanitizers are in lib.
	coreFolders = []string{"init", "kernel", "mm", "arch", "lib", "usr", "block"}
	coreFiles   = []string{
		"fs/Kconfig", "fs/Kconfig.binfmt", "fs/proc/Kconfig", "drivers/base/Kconfig",
		"security/Kconfig", "security/Kconfig.hardening",
	}
	// costly lists the features there that take long to build, and that few crashes need.
	costly = []string{
		"AUDIT", "BPF_SYSCALL", "DAMON", "EFI", "FTRACE", "HIBERNATION", "IO_URING", "KCOV", "KEXEC", "KEXEC_FILE",
		"KPROBES", "MODULES", "PARTITION_ADVANCED", "SCHED_MC_PRIO", "SUSPEND", "VIRTUALIZATION", "X86_SGX", "XEN",
	}
	// basics are what nearly every reproducer takes for granted.
	basics = []string{"CONFIGFS_FS", "EXT4_FS", "INET", "PCI", "UNIX", "UNIX98_PTYS", "HW_RANDOM_VIRTIO"}
	// widerFolders stay whole in every wider configuration.
	widerFolders = []string{"init", "kernel", "mm", "lib", "block", "security", "crypto"}
)

type narrower struct {
	Request
	symbols map[string]*symbol
	// kept holds the options that must be on.
	kept map[string]bool
	// In featureFolders the bools stay as they are, and under wholeFolders all options do.
	featureFolders map[string]bool
	wholeFolders   []string
}

// Config returns the whole configuration with all turned off that the crash does not seem to need.
func Config(request Request) map[string]string {
	n := &narrower{
		Request: request, symbols: readKconfig(maps.Clone(request.Kconfig), request.ArchFolder),
		kept: map[string]bool{}, featureFolders: map[string]bool{},
	}
	if n.Wider {
		n.wholeFolders = slices.Clone(widerFolders)
	}
	needed := n.reportOptions()
	for _, program := range n.Programs {
		needed = append(needed, n.programOptions(program)...)
	}
	for _, name := range needed {
		if s := n.symbols[name]; s != nil && n.isOn(name) {
			n.touch(s.folder())
		}
	}
	n.keepWithDependencies(slices.Concat(needed, basics, n.Guest))

	narrowed := maps.Clone(n.Whole)
	for name, s := range n.symbols {
		// Modules are never built, and without MODULES they would be built in.
		if n.Whole[name] == "m" || n.isOn(name) && s.prompted && !n.stays(name) {
			narrowed[name] = "n"
		}
	}
	return narrowed
}

func (n *narrower) isOn(name string) bool { return n.Whole[name] == "y" }

// reportOptions returns the options under which the frames of all the report's stacks are built.
func (n *narrower) reportOptions() []string {
	lines := map[string][]int{}
	for _, stack := range n.Report.Stacks {
		for _, frame := range stack.Frames {
			if frame.InRepo {
				lines[frame.File] = append(lines[frame.File], frame.Line)
			}
		}
	}
	var options []string
	for file, numbers := range lines {
		listing, _ := Listing(n.Read, file)
		options = append(options, listing...)
		source := n.Read(file)
		for _, line := range numbers {
			options = append(options, guards(source, line)...)
		}
		if n.Wider && file == n.Report.GuiltyFile {
			options = append(options, optionsIn(string(source))...)
		}
		n.touch(path.Dir(file))
	}
	return options
}

// touch notes a folder that the crash or its reproducer has to do with.
func (n *narrower) touch(folder string) {
	n.featureFolders[folder] = true
	parts := strings.Split(folder, "/")
	switch {
	case !n.Wider:
	case parts[0] == "net" || parts[0] == "sound":
		n.wholeFolders = append(n.wholeFolders, parts[0])
	case len(parts) > 1 && parts[0] != "arch":
		n.wholeFolders = append(n.wholeFolders, path.Join(parts[:2]...))
	}
}

// keepWithDependencies goes round until nothing is added, since an option that is kept can add to what another needs.
// It looks for the cause of an option that has no prompt last, by when one is often kept already.
func (n *narrower) keepWithDependencies(names []string) {
	for n.keep(names) {
		names = n.needs(func(s *symbol) []string { return s.depends })
		if slices.ContainsFunc(names, n.isMissing) {
			continue
		}
		names = n.needs(func(s *symbol) []string {
			if s.prompted {
				return nil
			}
			return s.causes
		})
	}
}

func (n *narrower) isMissing(name string) bool { return n.isOn(name) && !n.kept[name] }

// keep adds options and what they select. It reports whether any was new.
func (n *narrower) keep(names []string) (added bool) {
	for _, name := range names {
		if !n.isMissing(name) {
			continue
		}
		added = true
		n.kept[name] = true
		if s := n.symbols[name]; s != nil {
			n.keep(s.selects)
		}
	}
	return added
}

// needs returns the options that make one of each kept option's alternatives hold, as few new ones as it can.
func (n *narrower) needs(alternatives func(*symbol) []string) []string {
	var names []string
	for name := range n.kept {
		if s := n.symbols[name]; s != nil {
			names = append(names, wanted(parse(anyOf(alternatives(s)...)), n.stays, n.isOn)...)
		}
	}
	return names
}

// stays reports whether an option is left on. It may still go off with one that it depends on.
func (n *narrower) stays(name string) bool {
	s := n.symbols[name]
	switch {
	case !n.isOn(name):
		return false
	case n.kept[name] || s == nil || s.inChoice:
		return true
	case !s.prompted || name == "KCOV": // only a fuzzer reads the coverage
		return false
	case isUnder(s.file, n.wholeFolders):
		return true
	case s.module || slices.Contains(costly, name) || strings.HasSuffix(s.file, "Kconfig.platforms"):
		return false
	}
	isDebugging := strings.Contains(name, "DEBUG") || strings.HasSuffix(s.file, ".debug")
	isCore := isUnder(s.file, coreFolders) || slices.Contains(coreFiles, s.file)
	return isDebugging || isCore || n.featureFolders[s.folder()]
}

func isUnder(file string, folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(file, folder+"/") })
}
