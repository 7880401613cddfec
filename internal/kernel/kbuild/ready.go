package kbuild

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/fault"
)

// The checks here find, just after configuring, what would otherwise show only hours later.

// optionTools lists what a build needs only under some options, with Debian's packages. A name in .h is a header.
var optionTools = []struct{ option, tool, debian string }{
	{"MODULE_SIG", "openssl", "openssl"},
	{"MODULE_SIG", "openssl/opensslv.h", "libssl-dev"},
	{"SYSTEM_TRUSTED_KEYRING", "openssl/opensslv.h", "libssl-dev"},
	{"OBJTOOL", "gelf.h", "libelf-dev"},
	{"OID_REGISTRY", "perl", "perl"},
	{"IKHEADERS", "xz", "xz-utils"},
	{"DRM_MSM", "python3", "python3"},
}

// CheckTools names the programs and headers that the tree's configuration needs, and that are missing.
func (t Tree) CheckTools(ctx context.Context) error {
	const headerScript = `"$1" -fsyntax-only -include "$2" -xc /dev/null >/dev/null 2>&1 || echo "$2"`
	options := t.Options()
	var missing, packages []string
	for _, need := range optionTools {
		if options[need.option] != "y" || slices.Contains(packages, need.debian) {
			continue
		}
		script := missingScript
		args := []string{need.tool}
		if strings.HasSuffix(need.tool, ".h") {
			script = headerScript
			args = []string{t.Toolchain.hostCompiler(), need.tool}
		}
		absent, err := shell(ctx, t.Box, script, args...)
		if err != nil {
			return err
		}
		if absent != "" {
			missing = append(missing, need.tool+" for CONFIG_"+need.option)
			packages = append(packages, need.debian)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	return fault.Setup("the kernel's build needs %s; install what is missing where it is built (on Debian, %s)",
		strings.Join(missing, ", and "), strings.Join(packages, " "))
}

const newerCompiler = "name the configuration's own compiler, or a newer one, as kernel.compiler"

// crashOptions lists the options without which a report of some kind cannot come.
var crashOptions = []struct {
	option string
	report *regexp.Regexp
	cure   string
}{
	{"KMSAN", regexp.MustCompile(`\bKMSAN: `), "install a recent clang (on Debian, clang-22, lld-22 and llvm-22)"},
	{"KASAN", regexp.MustCompile(`\bKASAN: `), newerCompiler},
	{"KCSAN", regexp.MustCompile(`\bKCSAN: `), newerCompiler},
	{"UBSAN", regexp.MustCompile(`\bUBSAN: `), newerCompiler},
	{"RUST", regexp.MustCompile(`\brust_kernel: |\.rs:\d`), "install rustc, its sources and bindgen, " +
		"list their folders under `mounts` and in `env`'s PATH, and try `make LLVM=1 rustavailable` in the tree"},
}

// CheckDropped fails if configuring has dropped an option that config asked for, and that the report's crash needs.
func (t Tree) CheckDropped(config []byte, report string) error {
	asked := ParseConfig(config)
	actual := t.Options()
	for _, need := range crashOptions {
		if asked[need.option] == "y" && actual[need.option] != "y" && need.report.MatchString(report) {
			return fault.Setup("the crash needs CONFIG_%s, which this tree does not turn on with %s; %s",
				need.option, t.Toolchain.Version, need.cure)
		}
	}
	return nil
}
