package download

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"helm.sh/helm/v4/pkg/cli"
	helmrepo "helm.sh/helm/v4/pkg/repo/v1"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/chart"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/oci"
)

// User has the credentials that `helm repo add`, `helm registry login` and `docker login` have
// stored for whoever runs the program. The zero value is ready for use.
//
// A source may come from a stranger's branch. So its spec can neither pass those credentials on to
// other servers nor have them sent over a connection that is not secure.
type User struct{ logins memo[auth.Credential] }

// Access is for [Downloader.Access].
func (u *User) Access(ctx context.Context, source client.Object) (access Access, err error) {
	switch r := source.(type) {
	case *sourcev1.OCIRepository:
		access.Registry, err = u.registry(ctx, r.Spec.URL, r.Spec.Insecure)
		access.Registry.SkipVerify = r.Spec.Insecure
	case *sourcev1.HelmRepository:
		if r.Spec.Type == sourcev1.HelmRepositoryTypeOCI {
			// The URL may be that of a whole registry.
			access.Registry, err = u.registry(ctx, strings.TrimRight(r.Spec.URL, "/")+"/chart", r.Spec.Insecure)
		} else {
			access.Index, err = addedRepository(r.Spec.URL)
		}
	}
	return access, err
}

func (u *User) registry(ctx context.Context, url string, isInsecure bool) (oci.Access, error) {
	address, err := oci.ParseURL(url)
	if err != nil || isInsecure && !address.IsLoopback() {
		return oci.Access{Insecure: true}, err
	}
	credential, err := u.logins.get(address.Host, func() (auth.Credential, error) { return login(ctx, address.Host) })
	if err != nil {
		return oci.Access{}, fmt.Errorf("your login to %s cannot be read: %w", address.Host, err)
	}
	return oci.Access{Keychain: oci.KeychainOfHost(address.Host, credential)}, nil
}

// login prefers Helm's to Docker's, as Helm does.
func login(ctx context.Context, host string) (auth.Credential, error) {
	var stores []credentials.Store
	helm, err := credentials.NewStore(cli.New().RegistryConfig, credentials.StoreOptions{})
	if err != nil {
		return auth.EmptyCredential, err
	}
	// Without a home folder there is no configuration of Docker's.
	if _, homeErr := os.UserHomeDir(); homeErr == nil || os.Getenv("DOCKER_CONFIG") != "" {
		docker, err := credentials.NewStoreFromDocker(credentials.StoreOptions{})
		if err != nil {
			return auth.EmptyCredential, err
		}
		stores = append(stores, docker)
	}
	return credentials.NewStoreWithFallbacks(helm, stores...).Get(ctx, credentials.ServerAddressFromRegistry(host))
}

// addedRepository returns the settings that Helm has for exactly this URL, if any.
func addedRepository(url string) (chart.Access, error) {
	name := cli.New().RepositoryConfig
	file, err := helmrepo.LoadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return chart.Access{}, nil
	} else if err != nil {
		return chart.Access{}, fmt.Errorf("%s cannot be read as Helm's list of repositories", name) // The cause might quote it.
	}
	i := slices.IndexFunc(file.Repositories, func(e *helmrepo.Entry) bool {
		return e != nil && strings.TrimRight(e.URL, "/") == strings.TrimRight(url, "/")
	})
	if i < 0 {
		return chart.Access{}, nil
	}
	entry := file.Repositories[i]
	access := chart.Access{Username: entry.Username, Password: entry.Password, PassCredentials: entry.PassCredentialsAll}
	access.SkipVerify = entry.InsecureSkipTLSVerify
	err = errors.Join(readInto(&access.TLS.CA, entry.CAFile), readInto(&access.TLS.Certificate, entry.CertFile), readInto(&access.TLS.Key, entry.KeyFile))
	return access, err
}

func readInto(text *string, name string) error {
	if name == "" {
		return nil
	}
	content, err := os.ReadFile(name)
	*text = string(content)
	return err
}
