package render

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/lockstep-gitops/lockstep/kustomize/internal/inputs"
	"github.com/lockstep-gitops/lockstep/kustomize/internal/limit"
	"github.com/lockstep-gitops/lockstep/kustomize/internal/yamlfile"
)

// referrer is a file whose entries name other files.
type referrer struct {
	// dir is the folder from which its paths start.
	dir  string
	file *yamlfile.File
	// options names the source of each entry that an override added.
	options map[string]string
	// addresses has what the file says for each entry that was remote.
	addresses map[string]string
}

// errorf reports a fault in one of the referrer's entries.
func (r referrer) errorf(entry, format string, args ...any) error {
	if option, ok := r.options[entry]; ok {
		return fmt.Errorf("%s: %w", option, fmt.Errorf(format, args...))
	}
	return r.file.Errorf(r.file.LineOfValue(cmp.Or(r.addresses[entry], entry)), format, args...)
}

// parseInline parses an entry that holds YAML instead of a path.
func (r referrer) parseInline(entry string, limits limit.Set) (*yamlfile.File, error) {
	if option, ok := r.options[entry]; ok {
		return yamlfile.Parse(option, []byte(entry), limits)
	}
	return r.file.ParseEmbedded(entry, limits)
}

// plainPath has nothing with which one line of YAML could hold an object.
var plainPath = regexp.MustCompile(`^[\w ./:-]+$`)

// isInline tells YAML from a path, in the fields that take either.
func isInline(entry string) bool {
	return strings.HasPrefix(entry, "{") || strings.Contains(entry, "\n") || strings.Contains(entry, ": ") && !plainPath.MatchString(entry)
}

// locate finds the file or folder that an entry refers to as target.
func (b *build) locate(from referrer, entry, target string) (inputs.Entry, error) {
	name := target
	if !path.IsAbs(target) {
		name = path.Join(from.dir, target)
	}
	if from.leavesRemote(entry, name) {
		name = ".."
	}
	found, err := b.repository.Stat(name)
	switch {
	case err != nil:
		return found, err
	case isDownload(target), found.Type != inputs.File && isClone(target):
		return found, from.errorf(entry, "%s is remote, which only resources, components and the files of patches and settings may be",
			inputs.WithoutCredentials(target))
	case found.Problem != "":
		return found, from.errorf(entry, "%s", found.Problem)
	case found.Type == inputs.Outside:
		return found, from.errorf(entry, "%s is outside the repository", target)
	case found.Type == inputs.Missing, found.Type == inputs.Unfetched:
		return found, from.errorf(entry, "%s does not exist", name)
	default:
		return found, nil
	}
}

// read returns the repository path and the content of the file that an entry
// refers to as target.
func (b *build) read(from referrer, entry, target string) (string, []byte, error) {
	found, err := b.locate(from, entry, target)
	if err != nil {
		return "", nil, err
	}
	if found.Type != inputs.File {
		return "", nil, from.errorf(entry, "%s is a folder, not a file", found.Path)
	}
	raw, err := b.readFile(found.Path)
	return found.Path, raw, err
}

// readYAML parses the file that an entry names, and has kustomize read it as
// plain UTF-8, however it was saved.
func (b *build) readYAML(from referrer, entry string) (*yamlfile.File, error) {
	name, raw, err := b.read(from, entry, entry)
	if err != nil {
		return nil, err
	}
	return b.parseYAML(name, raw, raw)
}

// parseYAML takes content in place of a file's raw bytes.
func (b *build) parseYAML(name string, raw, content []byte) (*yamlfile.File, error) {
	file, err := yamlfile.Parse(name, content, b.Limits)
	if err != nil {
		return nil, err
	}
	b.files.showAsText(name, raw, file.Text)
	return file, nil
}
