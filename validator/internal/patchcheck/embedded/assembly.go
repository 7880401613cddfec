package embedded

import (
	"fmt"
	"regexp"
	"strings"
)

var (
	blockComment = regexp.MustCompile(`(?s)/\*.*?\*/`)
	// An operand may start with # or @, so those start a comment only before a space.
	lineComment  = regexp.MustCompile(`//.*|(^|\s)[#@](\s.*|$)|^\s*;.*|\s;.*`)
	preprocessor = regexp.MustCompile(`^\s*#\s*(include|define|undef|if|ifn?def|elif|else|endif|pragma)\b`)
	label        = regexp.MustCompile(`^\s*[\w.$%\\]+:`)

	// entry matches the directives and the macros after which control can arrive anew.
	entry = regexp.MustCompile(`^([.%](macro|endm\w*|el\w+|endif|\w*section)|cglobal|(end)?func(tion)?|` +
		`\w*(START|ENTRY|LABEL|PROC|FUNC)\w*|(\w+_)?END)\b`)
	leaves = regexp.MustCompile(`^(?i:ret[lqn]?|(bx lr|pop \{.*pc\}|blr)$)\b|^(?i:pop \{.*pc\})`)
	traps  = regexp.MustCompile(`^(?i:ud[012][ab]?|udf|brk|bkpt|ebreak|unimp|trap|(ASM_)?BUG)\b`)
	calls  = regexp.MustCompile(`^(?i:call[lq]?|bl|jal) ([A-Za-z_]\w*)`)
)

// translateAssembly writes returns, traps and calls as C does, and hides each other instruction in an asm statement.
// It knows the usual spellings for x86, Arm, PowerPC and RISC-V.
func translateAssembly(source string) string {
	source = blockComment.ReplaceAllStringFunc(source, func(comment string) string {
		return " " + strings.Repeat("\n", strings.Count(comment, "\n"))
	})
	var out strings.Builder
	inDirective := false
	for line := range strings.Lines(source) {
		line = strings.TrimRight(line, "\r\n")
		if inDirective || preprocessor.MatchString(line) {
			inDirective = strings.HasSuffix(line, `\`)
			out.WriteString(line + "\n")
			continue
		}
		for statement := range strings.SplitSeq(lineComment.ReplaceAllString(line, ""), ";") {
			out.WriteString(translateStatement(statement))
		}
		out.WriteString("\n")
	}
	return out.String()
}

func translateStatement(statement string) string {
	const reachable = "label:;"
	if name := label.FindString(statement); name != "" {
		return reachable + translateStatement(statement[len(name):])
	}
	instruction := strings.Join(strings.Fields(statement), " ")
	switch call := calls.FindStringSubmatch(instruction); {
	case entry.MatchString(instruction):
		return reachable
	case instruction == "" || instruction[0] == '.' || instruction[0] == '%':
		return ""
	case leaves.MatchString(instruction):
		return "return;"
	case traps.MatchString(instruction):
		return fmt.Sprintf("trap(%q);", instruction)
	case call != nil:
		return call[1] + "();"
	}
	return fmt.Sprintf("asm(%q);", instruction)
}
