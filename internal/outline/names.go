package outline

import (
	"regexp"
	"strings"
)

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
		name = m[1]
		operator = strings.ReplaceAll(m[2], " ", "")
	}
	for templateArgs.MatchString(name) {
		name = templateArgs.ReplaceAllString(name, "")
	}
	name, _, _ = strings.Cut(name, "(")
	name = strings.TrimSpace(name)
	name = name[strings.LastIndexAny(name, " *&")+1:] + operator
	if at := strings.LastIndex(name, "::"); at >= 0 {
		scope = name[:at]
		name = name[at+len("::"):]
	}
	return scope, syscallWrapper.ReplaceAllString(name, "$1")
}
