package outline

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

// attributes are words that ctags would take for a name, or stumble on.
var attributes = func() map[string]bool {
	set := map[string]bool{}
	for name := range strings.FieldsSeq(`__attribute__ __attribute __declspec __packed __aligned __section
		__read_mostly __ro_after_init __initdata __initconst __initdata_memblock __exitdata __meminitdata
		__refdata __nosavedata __randomize_layout __no_randomize_layout __designated_init __maybe_unused
		__always_unused __unused __used __deprecated __weak __visible __nonstring __counted_by __latent_entropy
		__cacheline_aligned __cacheline_aligned_in_smp ____cacheline_aligned ____cacheline_aligned_in_smp
		____cacheline_internodealigned_in_smp __page_aligned_bss __page_aligned_data __net_initdata
		__acquires __releases __must_hold __printf __scanf __alloc_size __free`) {
		set[name] = true
	}
	return set
}()

// withoutAttributes returns a copy of code with attributes and their arguments blanked.
func withoutAttributes(code []byte) []byte {
	plain := slices.Clone(code)
	for i := 0; ; {
		at := bytes.Index(plain[i:], []byte("__"))
		if at < 0 {
			return plain
		}
		at += i
		name := word(plain[at:])
		i = at + len(name)
		if !attributes[string(name)] || at > 0 && isWord(plain[at-1]) {
			continue
		}
		if rest := bytes.TrimLeft(plain[i:], " \t"); bytes.HasPrefix(rest, []byte("(")) && !bytes.HasPrefix(rest, []byte("(*")) {
			i = max(i, closing(plain, len(plain)-len(rest))+1)
		}
		blank(plain[at:i])
	}
}

var (
	definingMacro = regexp.MustCompile(`^(?:static\s+|const\s+|volatile\s+)*` +
		`(\w*DEFINE_[A-Z0-9_]+|DECLARE_[A-Z0-9_]+|[A-Z_]*_HEAD|RADIX_TREE|TRACE_EVENT[A-Z_]*)\s*\(`)
	loneArgument = regexp.MustCompile(`^\s*([A-Za-z_]\w*)\s*(?:\[[^\]]*\]\s*)*$`)
	capitals     = regexp.MustCompile(`^_*[A-Z][A-Z0-9_]+$`)
)

// argument returns a macro call's nth argument if that is just a name. open is the call's parenthesis.
func argument(code []byte, open, n int) string {
	end := closing(code, open)
	if end < 0 {
		return ""
	}
	if arguments := bytes.SplitN(code[open+1:end], []byte(","), n+2); n < len(arguments) {
		if m := loneArgument.FindSubmatch(arguments[n]); m != nil && string(m[1]) != "void" {
			return string(m[1])
		}
	}
	return ""
}

// takeMacroMade returns what lines such as DEFINE_MUTEX(lock); define, and blanks them in plain.
func (s *source) takeMacroMade(plain []byte) (symbols []Symbol) {
	for line := 1; line <= s.lines(); line++ {
		code := s.line(plain, line)
		if !isWord(code[0]) || !bytes.Contains(code, []byte("(")) || !bytes.ContainsAny(code, "DHT") {
			continue
		}
		m := definingMacro.FindSubmatch(code)
		if m == nil {
			continue
		}
		macro, from := string(m[1]), s.lineStarts[line-1]
		open := from + len(m[0]) - 1
		rest := trimLeft(plain[max(open, closing(plain, open))+1:])
		name, end := madeName(macro, plain, open), -1
		if name != "" && len(rest) > 0 && (rest[0] == ';' || rest[0] == '=') {
			end = s.statementEnd(len(plain) - len(rest))
		}
		if end >= 0 {
			symbols = append(symbols, Symbol{Name: name, Kind: macro, Line: line, Start: line, End: s.withTrailingComment(end)})
			blank(plain[from:end])
		}
	}
	return symbols
}

func madeName(macro string, code []byte, open int) string {
	prefix, n := "", 0
	switch {
	case strings.HasPrefix(macro, "DECLARE_PER_CPU"), strings.HasPrefix(macro, "DECLARE_STATIC_KEY"):
		return "" // these only declare
	case strings.HasPrefix(macro, "TRACE_EVENT"):
		prefix = "trace_"
	case strings.HasPrefix(macro, "DEFINE_EVENT"):
		prefix, n = "trace_", 1
	case strings.HasPrefix(macro, "DEFINE_PER_CPU"):
		n = 1
	}
	if name := argument(code, open, n); name != "" {
		return prefix + name
	}
	return ""
}

// functionName returns the real name of a function whose head is a macro call, such as SYSCALL_DEFINE3(read, ...).
func (s *source) functionName(tag string, offset int) string {
	if !capitals.MatchString(tag) || !bytes.HasPrefix(s.code[offset:], []byte(tag)) {
		return tag
	}
	rest := trimLeft(s.code[offset+len(tag):])
	if !bytes.HasPrefix(rest, []byte("(")) {
		return tag
	}
	open := len(s.code) - len(rest)
	name := argument(s.code, open, 0)
	switch {
	case name == "" || !bytes.HasPrefix(trimLeft(s.code[closing(s.code, open)+1:]), []byte("{")):
		return tag
	case strings.HasPrefix(tag, "COMPAT_SYSCALL_DEFINE"):
		return "compat_sys_" + name
	case strings.HasPrefix(tag, "SYSCALL_DEFINE"):
		return "sys_" + name
	}
	return name
}

var (
	typeKeyword    = regexp.MustCompile(`^(?:struct|union|enum|class|typedef|#\s*define)\s+`)
	compilerSuffix = regexp.MustCompile(`(?:\.(?:isra|constprop|part|cold|llvm|lto_priv)\b.*|\+0x.*)$`)
	syscallWrapper = regexp.MustCompile(`^__(?:do|se|x64|ia32|x32|arm64|riscv|s390x?)_((?:compat_)?sys_)`)
	operatorName   = regexp.MustCompile(`^(.*?)\b(operator\b\s*(?:\(\s*\)|[^(]+))`)
	templateArgs   = regexp.MustCompile(`<[^<>]*>`)
)

// ParseName reads a symbol as people and stack traces write it, such as "struct inode",
// "__x64_sys_read", "f.isra.0" or "ns::List<int>::push(int)", into a Symbol's Scope and Name.
func ParseName(written string) (scope, name string) {
	name = strings.ReplaceAll(strings.TrimSpace(written), "(anonymous namespace)::", "")
	name = compilerSuffix.ReplaceAllString(typeKeyword.ReplaceAllString(name, ""), "")
	var operator string
	if m := operatorName.FindStringSubmatch(name); m != nil {
		name, operator = m[1], strings.ReplaceAll(m[2], " ", "")
	}
	for templateArgs.MatchString(name) {
		name = templateArgs.ReplaceAllString(name, "")
	}
	name, _, _ = strings.Cut(name, "(")
	name = strings.TrimSpace(name)
	name = name[strings.LastIndexAny(name, " *&")+1:] + operator
	if at := strings.LastIndex(name, "::"); at >= 0 {
		scope, name = name[:at], name[at+2:]
	}
	return scope, syscallWrapper.ReplaceAllString(name, "$1")
}
