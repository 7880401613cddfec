package crash

import (
	"regexp"
	"strings"
)

var (
	operatorName = regexp.MustCompile(`\boperator\b\s*(\(\)|[^(]+)`)
	// anonymousScope matches an unnamed namespace as clang, gcc and MSVC spell it.
	anonymousScope = regexp.MustCompile("(\\(anonymous namespace\\)|\\{anonymous\\}|`anonymous[ -]namespace')::")
	// decoration matches what compilers add to a name: template arguments, clones, ABI tags and unnamed scopes.
	decoration    = anyOf(` \[(with |\w+ = |clone ).*`, `\[abi:\w+\]`, anonymousScope.String())
	syscallPrefix = regexp.MustCompile(
		`^(__(x64|ia32|x32|arm64|riscv|s390x?|se|do)_(compat_)?sys_|__sys_|ksys_|SyS_|SYSC_)`)
)

// qualifiedName reduces a C++ signature to its scopes and name: "T a::B<int>::c(int) const" gives "a::B::c".
// It also drops the suffixes of a compiler's copies of a function, such as ".isra.0" and ".cold".
func qualifiedName(function string) string {
	function = decoration.ReplaceAllString(function, "")
	var name []byte
	depth := 0
	for i := 0; i < len(function); i++ {
		switch c := function[i]; {
		case c == '<':
			depth++
		case c == '>':
			depth--
		case depth > 0: // inside template arguments
		case c == '(' || c == '.':
			return string(name)
		case c == ' ' || c == '*' || c == '&':
			name = name[:0] // that was the return type
		case c == 'o' && (len(name) == 0 || name[len(name)-1] == ':'):
			if span := operatorName.FindStringIndex(function[i:]); span != nil && span[0] == 0 {
				return string(name) + strings.TrimSpace(function[i:i+span[1]])
			}
			fallthrough
		default:
			name = append(name, c)
		}
	}
	return string(name)
}

// Name returns the frame's function as its source spells it, with no scope, signature or compiler suffix.
// The entry points that SYSCALL_DEFINE generates give the system call's name.
func (f Frame) Name() string {
	name := qualifiedName(f.Function)
	if i := strings.LastIndex(name, "::"); i >= 0 {
		name = name[i+len("::"):]
	}
	return syscallPrefix.ReplaceAllString(name, "")
}
