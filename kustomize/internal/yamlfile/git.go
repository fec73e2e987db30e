package yamlfile

import (
	"bytes"
	"regexp"
)

// maxPointerSize is from the specification of Git LFS.
const maxPointerSize = 1024

var (
	lfsPointer = regexp.MustCompile(`^version https://\S+/spec/v1\n(.*\n)*oid sha256:[0-9a-f]{64}\nsize \d+\s*$`)
	// Git writes its marks at the start of a line. Indented ones are somebody's text.
	conflictMark = regexp.MustCompile(`^(<{7}|>{7})( |\n|$)`)
)

// CheckLFSPointer refuses what Git has in the place of a file that is kept in Git LFS.
func CheckLFSPointer(name string, raw []byte) error {
	if len(raw) < maxPointerSize && lfsPointer.Match(Text(raw)) {
		return (&File{Name: name}).Errorf(1, "this is a Git LFS pointer, and Lockstep does not fetch what it stands for; keep the file in Git itself")
	}
	return nil
}

// CheckConflictMarkers refuses any mark of a merge conflict. Within quotes, or in a file of
// variables, one would pass for content.
func (f *File) CheckConflictMarkers() error {
	number := 0
	for line := range bytes.Lines(f.Text) {
		if number++; conflictMark.Match(line) {
			return f.conflictAt(number)
		}
	}
	return nil
}

// CheckConflict is CheckConflictMarkers for a file of any format, in which only a whole
// conflict is sure to be one. In a Markdown fence it is an example.
func CheckConflict(name string, raw []byte) error {
	number, start, parted, fenced := 0, 0, false, false
	for line := range bytes.Lines(raw) {
		number++
		switch line = bytes.TrimRight(line, "\r\n"); {
		case bytes.HasPrefix(line, []byte("```")):
			fenced = !fenced
		case fenced:
		case string(line) == "=======":
			parted = start > 0
		case !conflictMark.Match(line):
		case line[0] == '<':
			start, parted = number, false
		case parted:
			return (&File{Name: name}).conflictAt(start)
		}
	}
	return nil
}

func (f *File) conflictAt(line int) error {
	return f.Errorf(line, "Git has left a mark here; resolve the merge conflict")
}
