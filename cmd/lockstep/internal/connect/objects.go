// Package connect makes the objects that tie a cluster to a repository.
package connect

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path"
	"reflect"
	"regexp"
	"strings"
	"time"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	notificationv1 "github.com/fluxcd/notification-controller/api/v1beta3"
	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
)

// Options say what to connect.
type Options struct {
	URL             *url.URL
	Namespace, Name string
	Path, Branch    string
	Interval        time.Duration
	// Forge is a type of Provider, or noForge.
	Forge           string
	Username, Token string
}

// ParseURL takes the address of a repository. Its errors never quote that, as it may hold a token.
func ParseURL(text string) (*url.URL, error) {
	address, err := url.Parse(strings.TrimRight(text, "/"))
	switch {
	case err != nil, address.Scheme != "https" && address.Scheme != "http", address.Host == "", address.Path == "":
		return nil, errors.New("the URL must be like https://host/owner/name; for SSH, write the GitRepository yourself")
	case address.RawQuery != "" || address.Fragment != "":
		return nil, errors.New("the URL of a repository has no query or fragment")
	}
	if _, hasPassword := address.User.Password(); hasPassword {
		return nil, errors.New("the URL has a password; pass that in " + TokenVariable + " or with --token-stdin")
	}
	address.User = nil // Azure DevOps and Bitbucket put a name in the URLs that they show.
	return address, nil
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// NameOf makes a name for Kubernetes of a repository's.
func NameOf(repository *url.URL) string {
	name := strings.ToLower(strings.TrimSuffix(path.Base(repository.Path), ".git"))
	return strings.Trim(fmt.Sprintf("%.50s", notInName.ReplaceAllString(name, "-")), "-")
}

// Objects are what connects a repository. Without a token there is no Secret, and without a
// token or a forge no Provider and no Report.
type Objects struct {
	Secret   *corev1.Secret
	Source   *sourcev1.GitRepository
	App      *kustomizev1.Kustomization
	Provider *notificationv1.Provider
	Report   *v1alpha1.Report
}

// Objects returns the objects that the options ask for.
func (opts Options) Objects() Objects {
	named := metav1.ObjectMeta{Namespace: opts.Namespace, Name: opts.Name}
	o := Objects{
		Source: &sourcev1.GitRepository{ObjectMeta: named, Spec: sourcev1.GitRepositorySpec{
			URL: opts.URL.String(), Reference: &sourcev1.GitRepositoryRef{Branch: opts.Branch}, Interval: metav1.Duration{Duration: opts.Interval},
		}},
		App: &kustomizev1.Kustomization{ObjectMeta: named, Spec: kustomizev1.KustomizationSpec{
			SourceRef: kustomizev1.CrossNamespaceSourceReference{Kind: sourcev1.GitRepositoryKind, Name: opts.Name},
			Path:      "." + path.Clean("/"+opts.Path), Prune: true, Interval: metav1.Duration{Duration: 10 * time.Minute},
		}},
	}
	if opts.Token == "" {
		return o
	}
	secret := &meta.LocalObjectReference{Name: opts.Name + "-git"}
	o.Source.Spec.SecretRef = secret
	o.Secret = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: opts.Namespace, Name: secret.Name}, Data: opts.secretData()}
	if opts.Forge == noForge {
		return o
	}
	o.Provider = &notificationv1.Provider{ObjectMeta: named, Spec: notificationv1.ProviderSpec{Type: opts.Forge, Address: opts.URL.String(), SecretRef: secret}}
	o.Report = &v1alpha1.Report{ObjectMeta: named, Spec: v1alpha1.ReportSpec{Repository: v1alpha1.Repository{
		SourceRef: v1alpha1.SourceRef{Name: opts.Name}, ProviderRef: v1alpha1.ProviderRef{Name: opts.Name},
	}}}
	return o
}

// Manifests returns those that there are. The Report comes after the app, which it would
// otherwise not wait for.
func (o Objects) Manifests(scheme *runtime.Scheme) (manifests []*unstructured.Unstructured, _ error) {
	for _, obj := range []client.Object{o.Secret, o.Source, o.App, o.Provider, o.Report} {
		if reflect.ValueOf(obj).IsNil() {
			continue
		}
		kind, kindErr := apiutil.GVKForObject(obj, scheme)
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
		if err := cmp.Or(kindErr, err); err != nil {
			return nil, err
		}
		delete(content, "status")
		manifest := &unstructured.Unstructured{Object: content}
		manifest.SetGroupVersionKind(kind)
		manifests = append(manifests, manifest)
	}
	return manifests, nil
}
