package cloud

import (
	"context"
	"fmt"
	"net/url"
	"regexp"

	"github.com/fluxcd/pkg/auth"
	"github.com/fluxcd/pkg/auth/aws"
	"github.com/fluxcd/pkg/auth/azure"
	authutils "github.com/fluxcd/pkg/auth/utils"

	"github.com/lockstep-gitops/lockstep/sync/internal/identity"
)

// A cloud's login goes to that cloud only. Flux's library sees to that for the other providers, but
// it takes any host for Azure DevOps, and for ECR any that contains a registry's name.
var (
	azureDevOpsHost = regexp.MustCompile(`(?i)^(dev\.azure\.com|[a-z0-9-]+\.visualstudio\.com)(:443)?$`)
	ecrHost         = regexp.MustCompile(`^(public\.ecr\.aws|\d+\.dkr[.-]ecr(-fips)?\.[a-z]{2,4}(-[a-z]+)+-\d+\.` +
		`(amazonaws\.(com|com\.cn|eu)|on\.aws|sc2s\.sgov\.gov|c2s\.ic\.gov|cloud\.adc-e\.uk|csp\.hci\.ic\.gov))(:443)?$`)
)

// Git implements identity.Cloud.
func (c *Cloud) Git(ctx context.Context, source identity.Source, address string) (identity.Login, error) {
	repository, err := url.Parse(address)
	if err != nil {
		return identity.Login{}, err
	}
	if source.Provider == azure.ProviderName && (repository.Scheme != "https" || !azureDevOpsHost.MatchString(repository.Host)) {
		return identity.Login{}, fmt.Errorf("%s://%s is not Azure DevOps over HTTPS", repository.Scheme, repository.Host)
	}
	subject, opts, err := c.asSource(source)
	if err != nil {
		return identity.Login{}, err
	}
	got, err := authutils.GetGitCredentials(ctx, source.Provider, append(opts, auth.WithGitURL(*repository))...)
	if err != nil {
		return identity.Login{}, outline(err)
	}
	return identity.Login{Username: got.Username, Password: got.Password, BearerToken: got.BearerToken, Subject: subject}, nil
}

// Registry implements identity.Cloud.
func (c *Cloud) Registry(ctx context.Context, source identity.Source, host string) (identity.Login, error) {
	if source.Provider == aws.ProviderName && !ecrHost.MatchString(host) {
		return identity.Login{}, fmt.Errorf("%s is no registry of ECR", host)
	}
	subject, opts, err := c.asSource(source)
	if err != nil {
		return identity.Login{}, err
	}
	authenticator, err := authutils.GetArtifactRegistryCredentials(ctx, source.Provider, host, opts...)
	if err != nil {
		return identity.Login{}, err
	}
	got, err := authenticator.Authorization()
	if err != nil {
		return identity.Login{}, outline(err)
	}
	return identity.Login{Username: got.Username, Password: got.Password, Subject: subject}, nil
}

func (c *Cloud) asSource(source identity.Source) (identity.Subject, []auth.Option, error) {
	subject := c.opts.ForSource(source)
	proxy, err := source.Proxy.URL()
	if proxy == nil {
		return subject, c.as(subject), err
	}
	return subject, c.as(subject, auth.WithProxyURL(*proxy)), nil
}
