package crash

import (
	"path"
	"slices"
	"strings"
)

// Localize rewrites the frames' files, from whatever machine they come, to the given paths of a repository,
// and chooses GuiltyFile among those. A file that fits no path, or two equally well, is left as it is.
func (r *Report) Localize(files []string) {
	// namesakes has the base name of each frame's file, with the paths that end in it.
	namesakes := map[string][]string{}
	for _, stack := range r.Stacks {
		for _, frame := range stack.Frames {
			namesakes[path.Base(slashed(frame.File))] = nil
		}
	}
	for _, file := range files {
		name := path.Base(file)
		if found, wanted := namesakes[name]; wanted {
			namesakes[name] = append(found, file)
		}
	}
	for _, stack := range r.Stacks {
		for i := range stack.Frames {
			frame := &stack.Frames[i]
			file := slashed(frame.File)
			match, whole := bestMatch(file, namesakes[path.Base(file)])
			frame.InRepo = match != "" && !frame.Foreign && r.trustsMatch(*frame, match, whole)
			if frame.InRepo {
				frame.File = match
			}
		}
	}
	r.GuiltyFile = r.guiltyFile()
}

// trustsMatch reports whether a path of the repository is the frame's file, and does not just share its name.
func (r *Report) trustsMatch(frame Frame, match string, whole bool) bool {
	switch {
	case r.Kernel: // its reports give whole paths, so a part of one proves nothing
		return whole
	case frame.Runtime: // libc's abort.c is not the project's
		return whole && strings.Contains(match, "/")
	}
	return true
}

func slashed(file string) string { return path.Clean(strings.ReplaceAll(file, `\`, "/")) }

// bestMatch returns the candidate that shares the most trailing names with file, and whether it shares all of its own.
// Such a whole match wins a tie.
func bestMatch(file string, candidates []string) (match string, whole bool) {
	names := strings.Split(file, "/")
	best := 0
	for _, candidate := range candidates {
		parts := strings.Split(candidate, "/")
		shared := 0
		for shared < min(len(names), len(parts)) && names[len(names)-1-shared] == parts[len(parts)-1-shared] {
			shared++
		}
		score := 2 * shared
		if shared == len(parts) {
			score++
		}
		switch {
		case score > best:
			best = score
			match = candidate
			whole = shared == len(parts)
		case score == best:
			match = ""
		}
	}
	return match, whole
}

// guiltyFile prefers the repository's files to a harness or a library above them on the stack.
func (r *Report) guiltyFile() string {
	if r.Kernel {
		return r.guiltyKernelFile()
	}
	frames := slices.DeleteFunc(slices.Concat(r.sites()...), func(f Frame) bool { return f.File == "" })
	if cycle := r.cycle(); len(cycle) > 0 {
		frames = slices.DeleteFunc(frames, func(f Frame) bool { return qualifiedName(f.Function) != cycle[0] })
	}
	if len(frames) == 0 {
		return ""
	}
	if i := slices.IndexFunc(frames, func(f Frame) bool { return f.InRepo }); i >= 0 {
		return frames[i].File
	}
	return frames[0].File
}
