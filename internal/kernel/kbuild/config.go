package kbuild

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/kernel/arch"
	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/internal/text"
)

// Options maps the names of a configuration's options, without CONFIG_, to their values. "n" is "not set".
type Options map[string]string

// forcedOptions overrides every configuration.
var forcedOptions = Options{
	// What a guest needs to start our agent and to print a readable report.
	"PRINTK": "y", "TTY": "y", "BLK_DEV_INITRD": "y",
	"BINFMT_ELF": "y", "BINFMT_SCRIPT": "y", "DEVTMPFS": "y", "PROC_FS": "y", "SYSFS": "y", "FUTEX": "y",
	"BUG": "y", "KALLSYMS": "y", "CMDLINE_OVERRIDE": "n", "CMDLINE_FORCE": "n",
	// Files that only the machine which made the configuration has.
	"INITRAMFS_SOURCE": `""`, "SYSTEM_TRUSTED_KEYS": `""`, "SYSTEM_REVOCATION_KEYS": `""`, "EXTRA_FIRMWARE": `""`,
	"MODULE_SIG_KEY": `"certs/signing_key.pem"`,
	// What needs further tools, or breaks with a toolchain other than the original one.
	"DEBUG_INFO_BTF": "n", "X86_X32": "n", "X86_X32_ABI": "n", "WERROR": "n",
	"KERNEL_GZIP": "y", "KERNEL_BZIP2": "n", "KERNEL_LZMA": "n", "KERNEL_XZ": "n",
	"KERNEL_LZO": "n", "KERNEL_LZ4": "n", "KERNEL_ZSTD": "n",
}

// Forced returns the options that override every configuration for an architecture.
func Forced(a arch.Arch) Options {
	forced := maps.Clone(forcedOptions)
	maps.Copy(forced, a.Options)
	return forced
}

var (
	optionLine = regexp.MustCompile(`(?m)^[\x{feff} \t]*(?:CONFIG_(\w+)=(.*?)|# CONFIG_(\w+) is not set)[ \t\r]*$`)
	// probedOption matches the options that say what the toolchain or the architecture can do.
	// Nobody chooses them.
	probedOption = regexp.MustCompile(`^(CC|AS|LD|GCC|CLANG|RUSTC?|PAHOLE|TOOLS|HAVE|ARCH)_`)
)

// ParseConfig reads a configuration or a fragment.
func ParseConfig(config []byte) Options {
	options := Options{}
	for _, match := range optionLine.FindAllStringSubmatch(string(config), -1) {
		if match[3] != "" {
			options[match[3]] = "n"
		} else {
			options[match[1]] = match[2]
		}
	}
	return options
}

// Format writes the options as a configuration.
func (o Options) Format() []byte {
	var config []byte
	for _, name := range slices.Sorted(maps.Keys(o)) {
		if o[name] == "n" {
			config = fmt.Appendf(config, "# CONFIG_%s is not set\n", name)
		} else {
			config = fmt.Appendf(config, "CONFIG_%s=%s\n", name, o[name])
		}
	}
	return config
}

// On returns the options that are built in.
func (o Options) On() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(o)), func(name string) bool { return o[name] != "y" })
}

// Lacks returns those of the named options that are not built in.
func (o Options) Lacks(names ...string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return o[name] == "y" })
}

// Options returns the configuration of a tree that has one.
func (t Tree) Options() Options { return ParseConfig([]byte(t.read(".config"))) }

// Configure writes the tree's .config. With base, one or more make targets, config is
// a fragment to lay over their result. A failure of make is in the Result.
func (t Tree) Configure(ctx context.Context, base string, config []byte) (sandbox.Result, error) {
	if err := t.checkConfig(config, base != ""); err != nil {
		return sandbox.Result{}, err
	}
	var baseOptions Options
	if base != "" {
		result, err := t.run(ctx, t.make(strings.Fields(base)...))
		if err != nil || !result.OK() {
			return result, err
		}
		baseOptions = t.Options()
	}
	root, err := os.OpenRoot(t.Out)
	if err != nil {
		return sandbox.Result{}, err
	}
	defer root.Close()
	merged := mergeLayers(baseOptions, ParseConfig(config), Forced(t.Arch))
	if err := root.MkdirAll(path.Clean(t.folder), 0o755); err != nil {
		return sandbox.Result{}, err
	}
	if err := root.WriteFile(path.Join(t.folder, ".config"), merged, 0o600); err != nil {
		return sandbox.Result{}, err
	}
	return t.run(ctx, t.make("olddefconfig"))
}

// checkConfig refuses a file that is not a configuration for the tree's architecture.
// Only a fragment may set no option.
func (t Tree) checkConfig(config []byte, isFragment bool) error {
	if name := arch.InConfig(config); name != "" {
		if known, _ := arch.Named(name); known.Name != t.Arch.Name {
			return fault.Setup("kernel.config is for %s, and the kernel for %s; give a configuration for one of %s, "+
				"and leave kernel.arch out", name, t.Arch.Name, strings.Join(arch.Names(), " and "))
		}
	}
	isBinary := slices.Contains(config, 0)
	if len(ParseConfig(config)) == 0 && (!isFragment || isBinary) {
		return fault.Setup("kernel.config sets no option; give a plain text file of CONFIG_ lines")
	}
	return nil
}

// mergeLayers writes each option once, in the last layer that sets it. The order of the lines
// matters, because of two members of a choice the later one wins.
func mergeLayers(layers ...Options) []byte {
	var config []byte
	for i, options := range layers {
		options = maps.Clone(options)
		for _, later := range layers[i+1:] {
			maps.DeleteFunc(options, func(name, _ string) bool { return later[name] != "" })
		}
		config = append(config, options.Format()...)
	}
	return config
}

// Warnings says how a configured tree differs from what config asked for, in ways that may hide a crash.
func (t Tree) Warnings(config []byte) []string {
	actual := t.Options()
	forced := Forced(t.Arch)
	var dropped, modules []string
	for name, value := range ParseConfig(config) {
		switch {
		case forced[name] != "" || probedOption.MatchString(name) || actual[name] == "y":
		case actual[name] == "m":
			modules = append(modules, name)
		case value == "y" || value == "m":
			dropped = append(dropped, name)
		}
	}
	warnings := t.Toolchain.mismatchWarnings(config)
	if len(dropped) > 0 {
		warnings = append(warnings, "this tree and compiler cannot turn on "+listOptions(dropped))
	}
	if len(modules) > 0 {
		warnings = append(warnings,
			"modules are not built, so the kernel lacks "+listOptions(modules)+"; set what the crash needs to y")
	}
	return warnings
}

// listOptions names the first few options, with those of bug detectors in front.
func listOptions(names []string) string {
	const maxShown = 8
	var detectors, others []string
	for _, name := range slices.Sorted(slices.Values(names)) {
		if strings.Contains(name, "SAN") || strings.Contains(name, "KMEMLEAK") {
			detectors = append(detectors, "CONFIG_"+name)
		} else {
			others = append(others, "CONFIG_"+name)
		}
	}
	all := slices.Concat(detectors, others)
	if len(all) <= maxShown {
		return strings.Join(all, ", ")
	}
	return strings.Join(all[:maxShown], ", ") + " and " + text.Count(len(all)-maxShown, "other option")
}
