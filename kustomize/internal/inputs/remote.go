package inputs

import (
	"encoding/base64"
	"encoding/json"
	"io/fs"
	"path"
	"regexp"
	"strings"
)

// A remote base is given a path, so that it is read, logged and passed to a child
// process like any folder. The path spells out the address.
const remoteDir = ".lockstep-remote/"

var (
	remoteRoot         = regexp.MustCompile(regexp.QuoteMeta(remoteDir) + `[\w-]+`)
	relativeRemoteRoot = regexp.MustCompile(`(\.\.?/)*` + remoteRoot.String())
	credentials        = regexp.MustCompile(`(://)[^/]*@|\?.*`)
)

// fetcher has the optional methods of kustomize.RemoteFS.
type fetcher interface {
	Clone(url, ref string) (fs.FS, error)
	Download(url string) ([]byte, error)
}

// Remote is a Git repository or a file outside the filesystem.
type Remote struct {
	URL string
	Git bool   `json:",omitempty"`
	Ref string `json:",omitempty"`
}

// Root returns the path that stands for the repository or the file.
func (r Remote) Root() string {
	encoded, _ := json.Marshal(r) // Strings always encode.
	return remoteDir + base64.RawURLEncoding.EncodeToString(encoded)
}

// SplitRemote returns the remote that a path lies in, and the path within it.
func SplitRemote(name string) (remote Remote, inner string, ok bool) {
	rest, ok := strings.CutPrefix(name, remoteDir)
	if !ok {
		return Remote{}, "", false
	}
	token, inner, _ := strings.Cut(rest, "/")
	encoded, err := base64.RawURLEncoding.DecodeString(token)
	return remote, path.Clean(inner), err == nil && json.Unmarshal(encoded, &remote) == nil
}

// WithRemoteAddresses puts addresses in the place of the remote paths in a text.
func WithRemoteAddresses(text string) string {
	if !strings.Contains(text, remoteDir) {
		return text
	}
	return relativeRemoteRoot.ReplaceAllStringFunc(text, func(way string) string {
		remote, _, _ := SplitRemote(remoteRoot.FindString(way))
		return WithoutCredentials(remote.URL)
	})
}

// WithoutCredentials drops the parts of a URL that can hold a token.
func WithoutCredentials(address string) string {
	return credentials.ReplaceAllString(address, "$1")
}

func statRemote(files fs.FS, remote Remote, inner string) (Entry, error) {
	outside, ok := files.(fetcher)
	switch {
	case !ok:
		return Entry{Type: Unfetched}, nil
	case !remote.Git && inner != ".":
		return Entry{}, nil
	case !remote.Git:
		_, err := outside.Download(remote.URL)
		return Entry{Type: File, Path: remote.Root()}, err
	}
	clone, err := outside.Clone(remote.URL, remote.Ref)
	if err != nil {
		return Entry{}, err
	}
	entry, err := statLocal(clone, inner)
	if entry.Detour != "" {
		entry.Detour = remote.Root() // Its paths are not the repository's.
	}
	if entry.Path != "" {
		entry.Path = path.Join(remote.Root(), entry.Path)
	}
	return entry, err
}

// readFile returns the content of a file that stat has found.
func readFile(files fs.FS, name string) ([]byte, error) {
	return withRemote(files, name, fs.ReadFile, func(content []byte) []byte { return content })
}

// sizeOf returns the size of a file that stat has found.
func sizeOf(files fs.FS, name string) (int64, error) {
	return withRemote(files, name, func(files fs.FS, name string) (int64, error) {
		info, err := fs.Stat(files, name)
		if err != nil {
			return 0, err
		}
		return info.Size(), nil
	}, func(content []byte) int64 { return int64(len(content)) })
}

// withRemote calls ask with the filesystem that a file lies in, which may be a remote clone.
// For a downloaded file it calls look with the content.
func withRemote[T any](files fs.FS, name string, ask func(fs.FS, string) (T, error), look func([]byte) T) (none T, _ error) {
	remote, inner, isRemote := SplitRemote(name)
	outside, fetches := files.(fetcher)
	switch {
	case !isRemote || !fetches:
		return ask(files, name)
	case !remote.Git:
		content, err := outside.Download(remote.URL)
		return look(content), err
	}
	clone, err := outside.Clone(remote.URL, remote.Ref)
	if err != nil {
		return none, err
	}
	return ask(clone, inner)
}

// LacksRemotes reports whether the build asked for a remote that the filesystem
// does not fetch.
func (l *Log) LacksRemotes() bool {
	for _, entry := range l.entries {
		if entry.Type == Unfetched {
			return true
		}
	}
	return false
}
