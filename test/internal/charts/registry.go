package charts

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	sdk "code.gitea.io/sdk/gitea"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"

	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
)

// The media types that Helm and Flux push.
const (
	ChartConfig     = "application/vnd.cncf.helm.config.v1+json"
	ChartLayer      = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
	ProvenanceLayer = "application/vnd.cncf.helm.chart.provenance.v1.prov"
	FluxConfig      = "application/vnd.cncf.flux.config.v1+json"
	FluxLayer       = "application/vnd.cncf.flux.content.v1.tar+gzip"
)

// A Blob is a layer or the config of an artifact.
type Blob struct {
	MediaType string
	Content   []byte
}

// An Artifact is what one manifest names.
type Artifact struct {
	Config      Blob
	Layers      []Blob
	Annotations map[string]string
}

// Artifact returns the chart as `helm push` makes it.
func (c Chart) Artifact() Artifact {
	config := fmt.Appendf(nil, `{"apiVersion":"v2","name":%q,"version":%q}`, c.Name, c.Version)
	return Artifact{Config: Blob{ChartConfig, config}, Layers: []Blob{{ChartLayer, c.Package()}}}
}

// Manifests returns files as `flux push artifact` makes them.
func Manifests(files Files, annotations map[string]string) Artifact {
	return Artifact{Blob{FluxConfig, []byte("{}")}, []Blob{{FluxLayer, Tarball(files)}}, annotations}
}

// A Registry is a private organization in Gitea's container registry, which speaks plain HTTP.
type Registry struct {
	// URL is oci://Host/Owner. A repository's is that, a slash and its name.
	URL, Host, Owner string
	// User and Token may push and pull.
	User, Token string
}

// NewRegistry creates the organization.
func NewRegistry(ctx context.Context, server *gitea.Server, owner string) (Registry, error) {
	api, err := server.API(ctx)
	if err == nil {
		_, _, err = api.CreateOrg(sdk.CreateOrgOption{Name: owner, Visibility: sdk.VisibleTypePrivate})
	}
	host := strings.TrimPrefix(server.URL, "http://")
	return Registry{URL: "oci://" + host + "/" + owner, Host: host, Owner: owner, User: server.User, Token: server.Token}, err
}

// DockerConfig returns a pull Secret's .dockerconfigjson for the registry under a host's name:
// its own, or that of a proxy.
func (r Registry) DockerConfig(host string) string {
	return fmt.Sprintf(`{"auths":{%q:{"username":%q,"password":%q}}}`, host, r.User, r.Token)
}

// Repository returns a client of one repository.
func (r Registry) Repository(name string) (*remote.Repository, error) {
	repository, err := remote.NewRepository(r.Host + "/" + r.Owner + "/" + name)
	if err != nil {
		return nil, err
	}
	repository.PlainHTTP = true
	repository.Client = &auth.Client{Cache: auth.NewCache(), Credential: auth.StaticCredential(r.Host, auth.Credential{Username: r.User, Password: r.Token})}
	return repository, nil
}

// Push stores an artifact under a tag, and returns its manifest's digest.
func (r Registry) Push(ctx context.Context, name, tag string, a Artifact) (string, error) {
	repository, err := r.Repository(name)
	if err != nil {
		return "", err
	}
	var blobs []ocispec.Descriptor
	for _, blob := range append([]Blob{a.Config}, a.Layers...) {
		descriptor := content.NewDescriptorFromBytes(blob.MediaType, blob.Content)
		if err := repository.Push(ctx, descriptor, bytes.NewReader(blob.Content)); err != nil {
			return "", err
		}
		blobs = append(blobs, descriptor)
	}
	manifest := ocispec.Manifest{MediaType: ocispec.MediaTypeImageManifest, Config: blobs[0], Layers: blobs[1:], Annotations: a.Annotations}
	manifest.SchemaVersion = 2
	encoded, err := json.Marshal(manifest)
	if err != nil {
		return "", err
	}
	descriptor := content.NewDescriptorFromBytes(manifest.MediaType, encoded)
	return descriptor.Digest.String(), repository.PushReference(ctx, descriptor, bytes.NewReader(encoded), tag)
}
