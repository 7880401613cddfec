package crash

import (
	"regexp"
	"strconv"
	"strings"
)

// A frameLine is a line of a program's stack, split where every tool's form allows it.
type frameLine struct {
	// first says that the line begins a stack.
	first bool
	// number is 0 in valgrind's stacks, which have none.
	number int
	pc     string
	// call is what follows the number and the address.
	call string
	form *frameForm
}

// A frameForm is one tool's way to print a frame.
type frameForm struct {
	// The groups of pattern are the frame's number, its address, and the rest of the line.
	pattern *regexp.Regexp
	// parse reads the rest of the line. The offset in the module stands in for an address that was not printed.
	parse func(call string) (frame Frame, offset string)
	// goesOn reports whether the next line is more of a call that was wrapped.
	goesOn func(call, next string) bool
}

// The first form that fits a line wins.
var frameForms = []*frameForm{
	{regexp.MustCompile(`^\s*#(\d+)\s+pc\s+([0-9a-f]+)\s*(.*)$`), parseAndroidFrame, androidFrameGoesOn},
	// The sanitizers, gdb and systemd-coredump share this form. On macOS, TSan stars the frames that it suspects.
	{
		regexp.MustCompile(`^\s*(?:\* +)?#(\d+)(?:\s+|$)(?:(0x[0-9a-f]+)(?:\s+in\b|\s|$))?\s*(.*)$`),
		parseUserFrame, userFrameGoesOn,
	},
	{regexp.MustCompile(`^\s*(?:\* +)?frame #(\d+):\s*(0x[0-9a-f]+)?\s*(.*)$`), parseLLDBFrame, lldbFrameGoesOn},
	valgrindForm,
}

var valgrindForm = &frameForm{
	regexp.MustCompile(`^\s*(at|by) (0x[0-9A-F]+):\s*(.*)$`), parseValgrindFrame, valgrindFrameGoesOn,
}

func splitFrame(text string) (line frameLine, isFrame bool) {
	text = buildID.ReplaceAllString(text, "")
	for _, form := range frameForms {
		if m := form.pattern.FindStringSubmatch(text); m != nil {
			number, _ := strconv.Atoi(m[1])
			return frameLine{first: number == 0 && m[1] != "by", number: number, pc: m[2], call: m[3], form: form}, true
		}
	}
	return frameLine{}, false
}

func isUserFrame(text string) bool {
	_, isFrame := splitFrame(text)
	return isFrame
}

// frame returns the call, and an address by which inlined calls can be known.
func (l frameLine) frame() (frame Frame, pc string) {
	frame, offset := l.form.parse(l.call)
	frame.Function = symbolOffset.ReplaceAllString(anonymousScope.ReplaceAllString(frame.Function, ""), "")
	if unknownFunction.MatchString(frame.Function) {
		frame.Function = ""
	}
	frame.Function = shorten(frame.Function, maxTextLine)
	frame.File = shorten(frame.File, maxTextLine)
	return frame, l.pc + offset
}

// continuesFrame reports whether text is the rest of a frame that a mail program or a debugger wrapped.
func continuesFrame(previous, text string) bool {
	line, isFrame := splitFrame(previous)
	text = strings.TrimSpace(text)
	if !isFrame || text == "" || isUserFrame(text) || debuggerLine.MatchString(text) {
		return false
	}
	return buildIDTail.MatchString(text) || line.form.goesOn(line.call, text)
}

// gdbArguments matches the start of the values that gdb prints after a name. A C++ signature has no space there.
const gdbArguments = ` \((?:(?:\.\.\.)?\)(?: at\b| from\b|$)|\s*[\w#:.@]+=|$)`

var (
	buildID     = regexp.MustCompile(`\s*\(BuildId:\s*[0-9a-f]+\)`)
	buildIDTail = regexp.MustCompile(`^(\(BuildId:|[0-9a-f]{16,}\))`)
	// symbolOffset matches how far into its function an address lies.
	symbolOffset    = regexp.MustCompile(`( \+ \d+|\+0x[0-9a-f]+|\b\+\d+)$`)
	unknownFunction = regexp.MustCompile(`^(<null>|\?\?\??|n/a|___lldb_unnamed_symbol.*)$`)

	module     = regexp.MustCompile(`\s*\(([^()]+?) ?\+ ?(0x[0-9a-f]+)\)$|\s*\(<unknown module>\)$`)
	moduleTail = regexp.MustCompile(`^\(\S+ ?\+ ?0x[0-9a-f]+\)`)
	// A path may hold spaces if it is absolute. Without a line number it must look like a source file.
	location = anyOf(`^(.*?) (/.*?|[A-Z]:\\.*?|\S+?):(\d+)(?::\d+)?$`, `^(.*?) (/.*|\S+\.[ch]\w{0,2})$`)
	// objectFile is what the symbolizer gives for a static function that has no debug information.
	objectFile = regexp.MustCompile(` \S+\.o$`)
	// Plain words after a C name or a C++ signature are the start of a relative path with spaces,
	// unless the name goes on.
	spilledPath = regexp.MustCompile(`^([\w.$]+|.*\)(?: const)?) ([^()<>&*:\[\]]+)$`)
	nameGoesOn  = regexp.MustCompile(`^(operator|TLS) [^()]*$| (const|volatile)$`)

	gdbCall  = regexp.MustCompile(`^(.+?)` + gdbArguments)
	gdbPlace = regexp.MustCompile(`^.*\) (?:at (.+?):(\d+)(?:\s.*)?|from (.+))$`)
	gdbTail  = regexp.MustCompile(`^(at \S.*:\d+$|from \S+$|(at|from)$|[\w@]+=)`)
)

// parseUserFrame reads a sanitizer's "function file:line:column (module+offset)", or gdb's form.
func parseUserFrame(call string) (frame Frame, offset string) {
	if m := gdbCall.FindStringSubmatch(call); m != nil {
		return parseGDBFrame(m[1], call), ""
	}
	if m := module.FindStringSubmatch(call); m != nil {
		call = strings.TrimSuffix(call, m[0])
		offset = m[2]
		frame.Runtime = systemModule.MatchString(m[1])
	}
	frame.Function = objectFile.ReplaceAllString(strings.TrimSuffix(call, " <null>"), "")
	if m := location.FindStringSubmatch(frame.Function); m != nil {
		frame.Function = m[1] + m[4]
		frame.File = m[2] + m[5]
		frame.Line, _ = strconv.Atoi(m[3])
		if m := spilledPath.FindStringSubmatch(frame.Function); m != nil && !nameGoesOn.MatchString(frame.Function) {
			frame.Function = m[1]
			frame.File = m[2] + " " + frame.File
		}
	}
	return frame, offset
}

func parseGDBFrame(function, call string) Frame {
	frame := Frame{Function: function}
	if m := gdbPlace.FindStringSubmatch(call); m != nil {
		frame.File = m[1]
		frame.Line, _ = strconv.Atoi(m[2])
		frame.Runtime = systemModule.MatchString(m[3])
	}
	return frame
}

func userFrameGoesOn(call, next string) bool {
	switch {
	case gdbCall.MatchString(call):
		return !gdbPlace.MatchString(call) && (!strings.HasSuffix(call, ")") || gdbTail.MatchString(next))
	case call == signalFrame:
		return false
	}
	return moduleTail.MatchString(next) || !module.MatchString(call) && !location.MatchString(call)
}
