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
		name := firstWord(plain[at:])
		i = at + len(name)
		if !attributes[string(name)] || at > 0 && isWordByte(plain[at-1]) {
			continue
		}
		// "(*" starts a pointer to a function, and not the attribute's arguments.
		rest := bytes.TrimLeft(plain[i:], " \t")
		if bytes.HasPrefix(rest, []byte("(")) && !bytes.HasPrefix(rest, []byte("(*")) {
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

// takeGenerated returns what lines such as DEFINE_MUTEX(lock); define, and blanks them in plain.
func (s *source) takeGenerated(plain []byte) (symbols []Symbol) {
	for line := 1; line <= s.lines(); line++ {
		code := s.line(plain, line)
		// Every defining macro has one of these letters, so most lines are spared the regular expression.
		if !isWordByte(code[0]) || !bytes.Contains(code, []byte("(")) || !bytes.ContainsAny(code, "DHT") {
			continue
		}
		m := definingMacro.FindSubmatch(code)
		if m == nil {
			continue
		}
		macro := string(m[1])
		from := s.lineStarts[line-1]
		open := from + len(m[0]) - 1
		name := generatedName(macro, plain, open)
		rest := trimLeft(plain[max(open, closing(plain, open))+1:])
		if name == "" || len(rest) == 0 || rest[0] != ';' && rest[0] != '=' {
			continue
		}
		end := s.statementEnd(len(plain) - len(rest))
		if end < 0 {
			continue
		}
		last := s.withTrailingComment(end)
		symbols = append(symbols, Symbol{Name: name, Kind: macro, Line: line, Start: line, End: last})
		blank(plain[from:end])
	}
	return symbols
}

// generatedName returns the name that a macro's call defines, or nothing. open is the call's parenthesis.
func generatedName(macro string, code []byte, open int) string {
	prefix := ""
	position := 0 // of the argument that holds the name
	switch {
	case strings.HasPrefix(macro, "DECLARE_PER_CPU"), strings.HasPrefix(macro, "DECLARE_STATIC_KEY"):
		return "" // these only declare
	case strings.HasPrefix(macro, "TRACE_EVENT"):
		prefix = "trace_"
	case strings.HasPrefix(macro, "DEFINE_EVENT"):
		prefix = "trace_"
		position = 1
	case strings.HasPrefix(macro, "DEFINE_PER_CPU"):
		position = 1
	}
	if name := argument(code, open, position); name != "" {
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
