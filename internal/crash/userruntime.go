package crash

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// signalFrame is how gdb shows the place where a signal interrupted the program.
const signalFrame = "<signal handler called>"

var (
	systemModule = regexp.MustCompile(`(^|[/\\])` + oneOf(
		`lib(c|m|pthread|stdc\+\+|c\+\+|c\+\+abi|gcc_s|[almt]san|ubsan)[.-] ld-(linux|musl) (lib)?clang_rt vgpreload_`,
		// macOS, Android and Windows.
		`libsystem_ (lib)?dyld\b libc\+\+_shared libart\. (?i:ntdll|kernel32|kernelbase|ucrtbased?|msvcrt)\.`))
	systemFile = regexp.MustCompile(oneOf(
		`libsanitizer/ compiler-rt/ sanitizer_common (^|/)(hw)?[almt]san_(interceptors|malloc|new_delete) vg_replace_
		sysdeps/ ^(syscall(-template)?\.S|msort\.c)$ /include/c\+\+/ ^/usr/include/ libstdc\+\+-v3/
		/glibc-[^/]+/ ^(\./)?(nptl|csu|libio|stdio-common|assert|malloc|stdlib|debug)/(\./|\.\./)`))
	systemFunction = anyOf(
		// These are the starts of names.
		`^`+oneOf(`_*(interceptor|[almt]san|hwasan|ubsan|sanitizer|interception)(_|::) fuzzer:: std:: _IO_ _Unwind_
		__(GI_|libc_|pthread_|futex_|assert|cxa_|cxx|gnu_cxx|run_exit|stack_chk|fortify|chk_fail) g_assertion_message`),
		`^operator (new|delete)`,
		// These are whole names.
		`^`+oneOf(`__\w+_(chk|sse\w*|avx\w*|evex\w*) _start start_thread clone3? raise gsignal abort exit pthread_\w+
		malloc_printerr _int_\w+ (m|c|re)alloc free (posix_)?memalign aligned_alloc v?[sf]?n?printf printf_common
		mem(cpy|move|set|cmp|chr) bcmp strn?(len|cpy|cat|cmp|casecmp|dup) str(r?chr|str|tol) msort_with_tmp
		_[eE]xit _w?assert _sigtramp __restore_rt`)+`$`,
	)

	// libraryFunction holds the C library's functions that take a buffer or wait, which are those that sanitizers
	// intercept. A project may have its own function of such a name, so the name alone proves nothing.
	libraryFunction = regexp.MustCompile(`^` + oneOf(
		// Memory and strings.
		`(m|c|re|p?v)alloc reallocarray c?free (posix_)?memalign aligned_alloc malloc_usable_size m(un)?map mprotect
		w?mem(c?cpy|pcpy|move|set|cmp|r?chr|mem) b(cmp|copy|zero) r?index stpn?cpy ato(i|ll?|f)
		(str|wcs)([nl]?(len|cpy|cat|cmp|casecmp|dup)|r?chr(nul)?|(case)?str|c?spn|pbrk|tok|sep|xfrm|coll|error)
		(str|wcs)(to(u?ll?|u?q|l?d|f|[iu]max)|[fp]time) (mb|wc)s?n?r?to(mb|wc)s? iconv reg(comp|exec|error|free)`,
		// Input and output.
		`v?(f|s|sn|as|d)?w?(printf|scanf) f?(put|get)[cs] putchar get(line|delim)
		f(read|write|open|dopen|reopen|close|flush|seek|tell|memopen)
		open_w?memstream p(open|close) set(v|line)?buf(fer)? p?(read|write)v? open(at|dir)? close(dir)?
		read(dir|link|linkat) [fl]?x?stat(at|v?fs)? realpath getcwd unlink ioctl [fl]?(get|list)xattr tmpnam ttyname
		(send|recv)(to|from|m?msg)? msg(snd|rcv) accept4? bind connect socketpair pipe2? p?poll p?select
		epoll_(ctl|p?wait) getsock(name|opt) getpeername inet_(aton|ntop|pton) process_vm_(read|write)v`,
		// The system.
		`get(addrinfo|nameinfo|ifaddrs|host\w+|(pw|gr)(ent|nam|[ug]id)|groups|random|rlimit|rusage|timeofday|itimer)
		(get|set|put)env (asc|c|gm|local|mk)?time clock_(gettime|getres|nanosleep) (u|nano)?sleep pause
		wait(pid|id|[34])? sem_(init|post|(try|timed)?wait) posix_spawnp? setlocale wordexp crypt uname sysinfo prctl
		sig(action|procmask|(empty|fill)set|(timed)?wait) frexp[fl]? modf[fl]? sincos[fl]? remquo[fl]?
		perror v?syslog dl(sym|addr) abort assert_fail qsort bsearch`,
	) + `$`)
	// libraryAffix matches what the library and the sanitizers add to the public name of a function.
	libraryAffix = regexp.MustCompile(`^(_+(GI|libc|interceptor|trampoline|isoc\d\d|IO_new|IO)?)+_*|^wrap_` +
		`|(_internal|_chk|_unlocked|_[lr]|64)*(@.*)?$`)
	// callsBack holds the functions of the library that run the program's own code.
	callsBack = regexp.MustCompile(`sort|bsearch|cookie|exit|signal|sigtramp|restore_rt`)
)

// libraryName returns the public name of a function, and whether the C library has a function of that name.
func libraryName(function string) (name string, isLibrary bool) {
	name = libraryAffix.ReplaceAllString(qualifiedName(function), "")
	return name, libraryFunction.MatchString(name)
}

// markRuntime marks the runtime's frames in a program's stacks. It only ever adds marks.
func (r *Report) markRuntime() {
	for _, stack := range r.Stacks {
		markUserRuntime(stack.Frames)
	}
}

// markUserRuntime marks the runtime's frames that are known by their names and files, and all that those call.
// The second part is what finds a sanitizer's or the C library's helpers, whose names change between releases.
func markUserRuntime(frames []Frame) {
	var call *libraryCall
	for i := range slices.Backward(frames) {
		frame := &frames[i]
		_, isLibrary := libraryName(frame.Function)
		// clang links its interceptors into the program, under the library's own names and with no source.
		standsIn := isLibrary && (frame.File == "" || isReserved(frame.Function))
		frame.Runtime = frame.Runtime || standsIn || isSystemFrame(*frame) || call != nil && call.reaches(*frame)
		switch {
		case !frame.Runtime || frame.Function == "" || callsBack.MatchString(frame.Function):
			call = nil
		case call != nil || isLibrary:
			reserved := isReserved(frame.Function) || call != nil && call.reserved
			call = &libraryCall{folder: path.Dir(frame.File), reserved: reserved}
		}
	}
}

// A libraryCall is the innermost frame so far of a call that does not come back to the program until it returns.
type libraryCall struct {
	folder string
	// reserved says that the call has passed through a name that a project's own malloc or printf would not have.
	reserved bool
}

// reaches reports whether a frame that the call led to is still the library's.
func (c *libraryCall) reaches(frame Frame) bool {
	if frame.File == "" {
		return frame.Function != ""
	}
	return path.Dir(frame.File) == c.folder && (c.reserved || isReserved(frame.Function))
}

func isReserved(function string) bool {
	return strings.HasPrefix(function, "__") || strings.Contains(function, "@GLIBC")
}

func isSystemFrame(frame Frame) bool {
	switch frame.Function {
	case signalFrame, "(below main)":
		return true
	case "main": // libFuzzer's
		return frame.File == ""
	}
	return systemFile.MatchString(frame.File) || systemFunction.MatchString(qualifiedName(frame.Function))
}

// diedIn reports whether one of the runtime's frames above the program's own has a name that matches.
func diedIn(frames []Frame, names *regexp.Regexp) bool {
	for _, frame := range frames {
		if isOwn(frame) {
			break
		}
		if names.MatchString(frame.Function) {
			return true
		}
	}
	return false
}
