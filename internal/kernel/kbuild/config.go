package kbuild

import (
	"context"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/internal/text"
)

// Options maps the names of a configuration's options, without CONFIG_, to their values. "n" is "not set".
type Options map[string]string

// forced overrides every configuration.
var forced = Options{
	// What a guest needs to start our agent and to print a readable report.
	"64BIT": "y", "PRINTK": "y", "TTY": "y", "SERIAL_8250": "y", "SERIAL_8250_CONSOLE": "y", "BLK_DEV_INITRD": "y",
	"BINFMT_ELF": "y", "BINFMT_SCRIPT": "y", "DEVTMPFS": "y", "PROC_FS": "y", "SYSFS": "y", "FUTEX": "y",
	"BUG": "y", "KALLSYMS": "y", "CMDLINE_OVERRIDE": "n",
	// Files that only the machine which made the configuration has.
	"INITRAMFS_SOURCE": `""`, "SYSTEM_TRUSTED_KEYS": `""`, "SYSTEM_REVOCATION_KEYS": `""`, "EXTRA_FIRMWARE": `""`,
	"MODULE_SIG_KEY": `"certs/signing_key.pem"`,
	// What needs further tools, or breaks with a toolchain other than the original one.
	"DEBUG_INFO_BTF": "n", "X86_X32": "n", "X86_X32_ABI": "n", "WERROR": "n", "KERNEL_GZIP": "y",
	"KERNEL_BZIP2": "n", "KERNEL_LZMA": "n", "KERNEL_XZ": "n", "KERNEL_LZO": "n", "KERNEL_LZ4": "n", "KERNEL_ZSTD": "n",
}

var (
	optionLine = regexp.MustCompile(`(?m)^[\x{feff} \t]*(?:CONFIG_(\w+)=(.*?)|# CONFIG_(\w+) is not set)[ \t\r]*$`)
	configArch = regexp.MustCompile(`(?m)^# Linux/(\w+) .*Kernel Configuration`)
	// probed matches the options that say what the toolchain or the architecture can do. Nobody chooses them.
	probed = regexp.MustCompile(`^(CC|AS|LD|GCC|CLANG|RUSTC?|PAHOLE|TOOLS|HAVE|ARCH)_`)
)

func parseConfig(config []byte) Options {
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

func (o Options) format() []byte {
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

// Lacks returns those of the named options that are not built in.
func (o Options) Lacks(names ...string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return o[name] == "y" })
}

// Options returns the configuration of a tree that has one.
func (t Tree) Options() Options { return parseConfig([]byte(t.read(".config"))) }

// Configure writes the tree's .config. With base, one or more make targets, config is
// a fragment to lay over their result. A failure of make is in the Result.
func (t Tree) Configure(ctx context.Context, base string, config []byte) (sandbox.Result, error) {
	wanted := parseConfig(config)
	if arch := configArch.FindSubmatch(config); arch != nil && !slices.Contains([]string{"x86", "x86_64"}, string(arch[1])) {
		return sandbox.Result{}, fault.Setup("kernel.config is for %s; give a configuration for x86-64", arch[1])
	}
	if len(wanted) == 0 && (base == "" || strings.Contains(string(config), "\x00")) {
		return sandbox.Result{}, fault.Setup("kernel.config sets no option; give a plain text file of CONFIG_ lines")
	}
	var start Options
	if base != "" {
		if result, err := t.run(ctx, t.make(strings.Fields(base)...)); err != nil || !result.OK() {
			return result, err
		}
		start = t.Options()
	}
	root, err := os.OpenRoot(t.Out)
	if err != nil {
		return sandbox.Result{}, err
	}
	defer root.Close()
	if err := root.WriteFile(".config", layer(start, wanted, forced), 0o600); err != nil {
		return sandbox.Result{}, err
	}
	return t.run(ctx, t.make("olddefconfig"))
}

// layer writes each option once, with its last layer. The order matters: of two members of a choice, the later wins.
func layer(layers ...Options) []byte {
	var config []byte
	for i, options := range layers {
		options = maps.Clone(options)
		for _, later := range layers[i+1:] {
			maps.DeleteFunc(options, func(name, _ string) bool { return later[name] != "" })
		}
		config = append(config, options.format()...)
	}
	return config
}

// Warnings says how a configured tree differs from what config asked for, in ways that may hide a crash.
func (t Tree) Warnings(config []byte) []string {
	have := t.Options()
	var dropped, modules []string
	for name, value := range parseConfig(config) {
		switch {
		case forced[name] != "" || probed.MatchString(name) || have[name] == "y":
		case have[name] == "m":
			modules = append(modules, name)
		case value == "y" || value == "m":
			dropped = append(dropped, name)
		}
	}
	warnings := t.Toolchain.mismatch(config)
	if len(dropped) > 0 {
		warnings = append(warnings, "this tree and compiler cannot turn on "+list(dropped))
	}
	if len(modules) > 0 {
		warnings = append(warnings, "modules are not built, so the kernel lacks "+list(modules)+"; set what the crash needs to y")
	}
	return warnings
}

// list names the first few options, with those of bug detectors in front.
func list(names []string) string {
	const shown = 8
	rank := func(name string) string {
		if strings.Contains(name, "SAN") || strings.Contains(name, "KMEMLEAK") {
			return " " + name
		}
		return name
	}
	slices.SortFunc(names, func(a, b string) int { return strings.Compare(rank(a), rank(b)) })
	listed := "CONFIG_" + strings.Join(names[:min(shown, len(names))], ", CONFIG_")
	if len(names) > shown {
		listed += " and " + text.Count(len(names)-shown, "other option")
	}
	return listed
}
