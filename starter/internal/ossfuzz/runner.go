package ossfuzz

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/starter/internal/scaffold"
)

// runnerOptions has, for each sanitizer, the section of an .options file that is for it, and those settings of
// OSS-Fuzz's runner that decide what is found. The runner is an image of its own, so a project's image lacks them.
var runnerOptions = map[string]struct{ section, settings string }{
	"address": {"asan", "alloc_dealloc_mismatch=0:allocator_may_return_null=1:check_malloc_usable_size=0:" +
		"detect_odr_violation=0:detect_stack_use_after_return=1:max_uar_stack_size_log=16:quarantine_size_mb=10"},
	"undefined": {"ubsan", "silence_unsigned_overflow=1"},
	"memory":    {"msan", ""},
	"thread":    {"tsan", ""},
}

// runnerSeconds is the runner's limit on one input.
const runnerSeconds = 25

// setting is a line of an .options file.
type setting struct{ name, value string }

// options holds the sections of a target's .options file.
type options map[string][]setting

func parseOptions(content []byte) options {
	sections := options{}
	section := ""
	for line := range strings.Lines(strings.TrimPrefix(text.Decode(content), "\ufeff")) {
		line = strings.TrimSpace(line)
		separator := strings.IndexAny(line, "=:")
		switch {
		case strings.HasPrefix(line, "#"), strings.HasPrefix(line, ";"):
		case strings.HasPrefix(line, "["):
			section = strings.Trim(line, "[]")
		case separator > 0:
			name := strings.ToLower(strings.TrimSpace(line[:separator]))
			sections[section] = append(sections[section], setting{name, strings.TrimSpace(line[separator+1:])})
		}
	}
	return sections
}

// flag returns the value of one of libFuzzer's flags, or nothing.
func (o options) flag(name string) string {
	for _, s := range slices.Backward(o[libFuzzer]) {
		if s.name == name {
			return s.value
		}
	}
	return ""
}

// timeout returns the case's limit on one run if the default is too short for libFuzzer's own to come first.
func (o options) timeout() time.Duration {
	seconds, _ := strconv.Atoi(o.flag("timeout")) // libFuzzer too takes nonsense for zero
	if seconds <= runnerSeconds {
		return 0
	}
	return time.Duration(seconds)*time.Second + time.Minute/2
}

// reproduce returns the lines of a command that runs a target as OSS-Fuzz's `reproduce` does, but only once.
func (j job) reproduce(o options) []string {
	words := []string{"./" + j.Target, "-rss_limit_mb=2560", "-timeout=" + strconv.Itoa(runnerSeconds)}
	for _, s := range o[libFuzzer] {
		if s.name != "dict" {
			words = append(words, "-"+s.name+"="+s.value)
		}
	}
	// libFuzzer runs nothing if its dictionary is missing, as it may be at an older commit.
	dictionary := scaffold.ShellWords(cmp.Or(o.flag("dict"), j.Target+".dict"))
	return []string{
		`cd "$OUT"`,
		j.exportOptions(o),
		"if [ -f " + dictionary + " ]; then set -- -dict=" + dictionary + "; fi",
		scaffold.ShellWords(words...) + ` "$@" "$INPUT"`,
	}
}

// exportOptions lets the options that the command is given override the runner's, and the target's override both.
func (j job) exportOptions(o options) string {
	runner := runnerOptions[j.Sanitizer]
	var own []string
	// That flag stops only libFuzzer's search. The leaks that the project puts up with would be reported at the exit.
	if j.Sanitizer == "address" && o.flag("detect_leaks") == "0" && !j.isLeak {
		own = append(own, "detect_leaks=0")
	}
	for _, s := range o[runner.section] {
		own = append(own, s.name+"="+s.value)
	}
	variable := strings.ToUpper(runner.section) + "_OPTIONS"
	parts := []string{`"$` + variable + `"`}
	if runner.settings != "" {
		parts = slices.Insert(parts, 0, runner.settings)
	}
	if len(own) > 0 {
		parts = append(parts, scaffold.ShellWords(strings.Join(own, ":")))
	}
	return "export " + variable + "=" + strings.Join(parts, ":")
}
