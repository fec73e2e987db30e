package render

import (
	"net/url"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/resource"

	"github.com/lockstep-gitops/lockstep/kustomize/internal/inputs"
)

// isRemote is true if kustomize could download or clone target.
func isRemote(target string) bool {
	return isDownload(target) || isClone(target)
}

func isDownload(target string) bool {
	u, err := url.Parse(target)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https")
}

const gitPrefix = "git::"

func isClone(target string) bool {
	return strings.HasPrefix(strings.ToLower(target), gitPrefix) || parseClone(target).Repo != ""
}

// parseClone takes the one public way to kustomize's own parser of Git addresses.
// That parser would log a warning for the prefix.
func parseClone(target string) *resource.Origin {
	if strings.HasPrefix(strings.ToLower(target), gitPrefix) {
		target = target[len(gitPrefix):]
	}
	return new(resource.Origin).Append(target)
}

// parseRemote takes a URL for a file if it is named like one. Kustomize tries
// both ways, so that the error for either says nothing.
func parseRemote(target string) (remote inputs.Remote, inner string) {
	clone := parseClone(target)
	address, _, _ := strings.Cut(target, "?")
	if clone.Repo == "" || isDownload(target) && slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(address)) {
		return inputs.Remote{URL: target}, "."
	}
	// For the top of a repository, the parser gives the name of its stand-in for a clone.
	if !strings.Contains(target, clone.Path) && clone.Path == "notCloned" {
		clone.Path = ""
	}
	return inputs.Remote{URL: clone.Repo, Git: true, Ref: clone.Ref}, path.Clean("/" + clone.Path)
}

// localise replaces the remote ones among entries by their paths in the repository.
func (b *build) localise(k *kustomization, entries []string) error {
	for i, entry := range entries {
		if !isRemote(entry) || k.options[entry] != "" {
			continue
		}
		if lookalike, err := b.repository.Stat(path.Join(k.dir, entry)); err != nil {
			return err
		} else if lookalike.Type == inputs.File && !isDownload(entry) {
			continue
		}
		remote, inner := parseRemote(entry)
		if found, err := b.repository.Stat(remote.Root()); err != nil {
			return k.errorf(entry, "%w", err)
		} else if found.Type == inputs.Unfetched {
			return k.errorf(entry, "%s is remote, and remote bases are not loaded here", inputs.WithoutCredentials(entry))
		}
		up := "./"
		if k.dir != "." {
			up = strings.Repeat("../", strings.Count(k.dir, "/")+1)
		}
		entries[i] = up + path.Join(remote.Root(), inner)
		if k.addresses == nil {
			k.addresses = map[string]string{}
		}
		k.addresses[entries[i]] = entry
	}
	return nil
}

// leavesRemote reports whether an entry of a remote base names what lies outside
// that. Its authors must not get to read the repository that uses it.
func (r referrer) leavesRemote(entry, name string) bool {
	home, _, isRemote := inputs.SplitRemote(r.dir)
	reached, _, _ := inputs.SplitRemote(name)
	return isRemote && reached != home && r.addresses[entry] == ""
}
