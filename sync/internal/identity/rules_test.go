package identity_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/lockstep-gitops/lockstep/sync/internal/identity"
)

func TestATenantNeverHasLockstepsOwnIdentity(t *testing.T) {
	open := identity.Rules{OwnNamespace: "own"}
	locked := identity.Rules{OwnNamespace: "own", TenantAccount: "default"}
	byUse := identity.Rules{OwnNamespace: "own", TenantAccount: "default", SourceAccount: "pull", DecryptionAccount: "kms", KubeconfigAccount: "hub"}
	for name, c := range map[string]struct {
		rules            identity.Rules
		namespace, named string
		// accounts are those of a source, a HelmRepository, decryption and a kubeconfig.
		accounts [4]string
		isTenant bool
	}{
		"no flags":                          {open, "shop", "", [4]string{}, false},
		"no flags, and an account":          {open, "shop", "a", [4]string{"a", "", "a", "a"}, false},
		"a tenant":                          {locked, "shop", "", [4]string{"default", "default", "default", "default"}, true},
		"a tenant with an account":          {locked, "shop", "a", [4]string{"a", "default", "a", "a"}, true},
		"the platform":                      {locked, "own", "", [4]string{}, false},
		"a tenant, with a flag by use":      {byUse, "shop", "", [4]string{"pull", "pull", "kms", "hub"}, true},
		"the platform, with a flag by use":  {byUse, "own", "", [4]string{"pull", "", "kms", "hub"}, false},
		"the platform, naming its identity": {byUse, "own", "a", [4]string{"a", "", "a", "a"}, false},
	} {
		request := identity.Request{Namespace: c.namespace, ServiceAccount: c.named}
		for i, subject := range []identity.Subject{
			c.rules.ForSource(identity.Source{Request: request}),
			c.rules.ForSource(identity.Source{Request: identity.Request{Namespace: c.namespace}, CannotNameAccount: true}),
			c.rules.ForDecryption(request), c.rules.ForKubeconfig(request),
		} {
			assert.Equal(t, identity.Subject{Namespace: c.namespace, ServiceAccount: c.accounts[i], IsTenant: c.isTenant}, subject, "%s, use %d", name, i)
		}
	}
}
