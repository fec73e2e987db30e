package flux

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	ssautils "github.com/fluxcd/pkg/ssa/utils"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/compat"
)

// An Unsupported is an object that uses something which Lockstep lacks.
type Unsupported struct {
	compat.Finding

	// Object is Kind/namespace/name, after its file if it has one.
	Object string
}

// unsupportedIn checks one object. The result's Lack is empty if Lockstep supports all of
// it.
func unsupportedIn(obj *unstructured.Unstructured) (Unsupported, error) {
	finding, err := compat.Check(obj)
	need := Unsupported{finding, ssautils.FmtUnstructured(obj)}
	if err != nil {
		return need, fmt.Errorf("%s: %w", need.Object, err)
	}
	if needsHuaweiKMS(obj) {
		need.Finding = compat.Finding{Lack: "SOPS with only the KMS of Huawei Cloud"}
	}
	return need, nil
}

// ScanCluster returns the objects of a cluster that use something which Lockstep lacks.
func ScanCluster(ctx context.Context, c client.Client) (needs []Unsupported, err error) {
	kinds := slices.Collect(maps.Keys(compat.Controllers))
	for _, served := range compat.Kinds {
		kinds = append(kinds, served.GroupKind())
	}
	for _, kind := range kinds {
		objects, err := listPreferred(ctx, c, kind)
		if err != nil {
			return nil, err
		}
		for i := range objects {
			if need, err := unsupportedIn(&objects[i]); err != nil {
				return nil, err
			} else if need.Lack != "" {
				needs = append(needs, need)
			}
		}
	}
	definition, err := readReleaseDefinition(ctx, c)
	if definition != nil && !storesInventory(definition) {
		needs = append(needs, Unsupported{compat.Finding{Lack: "the HelmReleases of a Flux before 2.8", Controller: Helm}, "the CRD of a Flux before 2.8"})
	}
	slices.SortFunc(needs, func(a, b Unsupported) int { return cmp.Compare(a.Object, b.Object) })
	return needs, err
}

// listPreferred returns a kind's objects in the version that the cluster prefers, and none if it lacks the kind.
func listPreferred(ctx context.Context, c client.Client, kind schema.GroupKind, options ...client.ListOption) ([]unstructured.Unstructured, error) {
	var list unstructured.UnstructuredList
	mapping, err := c.RESTMapper().RESTMapping(kind)
	if err == nil {
		list.SetGroupVersionKind(mapping.GroupVersionKind)
		err = c.List(ctx, &list, options...)
	}
	if err != nil && !apimeta.IsNoMatchError(err) {
		return nil, fmt.Errorf("listing %s: %w", kind, err)
	}
	return list.Items, nil
}

// ScanFolder is ScanCluster for the manifests beneath a folder, as they are written. Unread
// has the files that mention Flux and are no YAML, or have a placeholder where no text
// belongs.
func ScanFolder(files fs.FS, dir string) (needs []Unsupported, unread []error, err error) {
	err = fs.WalkDir(files, dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name))) {
			return err
		}
		raw, err := fs.ReadFile(files, name)
		if err != nil {
			return err
		}
		text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
		if err == nil && (bytes.Contains(text, []byte(".fluxcd.io/")) || bytes.Contains(text, []byte("ENC[AES256_GCM"))) {
			var found []Unsupported
			found, err = scanFile(name, text)
			needs = append(needs, found...)
		}
		if err != nil {
			unread = append(unread, fmt.Errorf("%s: %w", name, err))
		}
		return nil
	})
	return needs, unread, err
}

func scanFile(name string, text []byte) (needs []Unsupported, err error) {
	lineFeeds := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))
	documents := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(lineFeeds)))
	for {
		document, readErr := documents.Read()
		if errors.Is(readErr, io.EOF) {
			return needs, err
		}
		var content any
		if readErr != nil || utilyaml.Unmarshal(document, &content) != nil {
			// The parser's words may quote a Secret.
			if err = errors.New("it is not valid YAML"); readErr != nil {
				return needs, err
			}
		}
		for _, obj := range objectsIn(content) {
			need, unreadable := unsupportedIn(obj)
			if err, need.Object = cmp.Or(err, unreadable), name+": "+need.Object; need.Lack != "" {
				needs = append(needs, need)
			}
		}
	}
}

func objectsIn(document any) (objects []*unstructured.Unstructured) {
	fields, ok := document.(map[string]any)
	items, isList := fields["items"].([]any)
	if ok && !isList {
		return []*unstructured.Unstructured{{Object: fields}}
	}
	for _, item := range items {
		objects = append(objects, objectsIn(item)...)
	}
	return objects
}

func needsHuaweiKMS(obj *unstructured.Unstructured) bool {
	has := func(field string) bool {
		keys, _, _ := unstructured.NestedSlice(obj.Object, "sops", field)
		return len(keys) > 0
	}
	return has("hckms") && !slices.ContainsFunc([]string{"age", "pgp", "kms", "gcp_kms", "azure_kv", "hc_vault"}, has)
}
