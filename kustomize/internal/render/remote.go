package render

import (
	"net/url"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"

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

// localise replaces k's remote entries by their paths in the repository. It leaves those of
// generators, which would put any server's answer into an object that a tenant can read, and
// those of plugins, whose configurations can read the repository.
func (b *build) localise(k *kustomization) error {
	for _, entries := range [][]string{k.Resources, k.Components} {
		for i := range entries {
			if err := b.localiseEntry(k, &entries[i], parseRemote); err != nil {
				return err
			}
		}
	}
	schema, hasSchema := k.OpenAPI["path"]
	for _, entry := range append(k.patchesAndSettings(), &schema) {
		if !isDownload(*entry) {
			continue
		}
		if err := b.localiseEntry(k, entry, func(url string) (inputs.Remote, string) { return inputs.Remote{URL: url}, "." }); err != nil {
			return err
		}
	}
	if hasSchema {
		k.OpenAPI["path"] = schema
	}
	return nil
}

// patchesAndSettings returns the entries of lists that may name such a file.
func (k *kustomization) patchesAndSettings() (entries []*string) {
	for _, patches := range [][]types.Patch{k.Patches, k.PatchesJson6902} {
		for i := range patches {
			entries = append(entries, &patches[i].Path)
		}
	}
	for i := range k.PatchesStrategicMerge {
		entries = append(entries, (*string)(&k.PatchesStrategicMerge[i]))
	}
	for i := range k.Replacements {
		entries = append(entries, &k.Replacements[i].Path)
	}
	for _, settings := range [][]string{k.Configurations, k.Crds} {
		for i := range settings {
			entries = append(entries, &settings[i])
		}
	}
	return entries
}

func (b *build) localiseEntry(k *kustomization, place *string, parse func(string) (inputs.Remote, string)) error {
	entry := *place
	if !isRemote(entry) || k.options[entry] != "" {
		return nil
	}
	if lookalike, err := b.repository.Stat(path.Join(k.dir, entry)); err != nil || lookalike.Type == inputs.File && !isDownload(entry) {
		return err
	}
	remote, inner := parse(entry)
	if found, err := b.repository.Stat(remote.Root()); err != nil {
		return k.errorf(entry, "%w", err)
	} else if found.Type == inputs.Unfetched {
		return k.errorf(entry, "%s is remote, and remote bases are not loaded here", inputs.WithoutCredentials(entry))
	}
	up := "./"
	if k.dir != "." {
		up = strings.Repeat("../", strings.Count(k.dir, "/")+1)
	}
	*place = up + path.Join(remote.Root(), inner)
	if k.addresses == nil {
		k.addresses = map[string]string{}
	}
	k.addresses[*place] = entry
	return nil
}

// leavesRemote reports whether an entry of a remote base names what lies outside
// that. Its authors must not get to read the repository that uses it.
func (r referrer) leavesRemote(entry, name string) bool {
	home, _, isRemote := inputs.SplitRemote(r.dir)
	reached, _, _ := inputs.SplitRemote(name)
	return isRemote && reached != home && r.addresses[entry] == ""
}
