package identity

import "cmp"

// Rules are what an operator has decided of the identity of objects that name no service account.
// With the zero Rules, all of them have Lockstep's own.
type Rules struct {
	// OwnNamespace has no tenants: whoever may write an app there can name Lockstep's account.
	OwnNamespace string
	// TenantAccount is for the other namespaces, where a use has no account of its own.
	TenantAccount string
	// These are for one use each, in every namespace, as in Flux.
	SourceAccount, DecryptionAccount, KubeconfigAccount string
}

// A Subject is who a request is made as.
type Subject struct {
	Namespace string
	// ServiceAccount is empty for Lockstep's own identity, which a tenant never has.
	ServiceAccount string
	// IsTenant is set if it may use none of Lockstep's own keys and credentials either.
	IsTenant bool
}

// ForSource returns who pulls a source.
func (r Rules) ForSource(source Source) Subject {
	subject := r.subject(source.Request, r.SourceAccount)
	if source.CannotNameAccount && !subject.IsTenant {
		subject.ServiceAccount = ""
	}
	return subject
}

// ForDecryption returns who asks a KMS for a data key.
func (r Rules) ForDecryption(request Request) Subject { return r.subject(request, r.DecryptionAccount) }

// ForKubeconfig returns who acts in another cluster.
func (r Rules) ForKubeconfig(request Request) Subject { return r.subject(request, r.KubeconfigAccount) }

func (r Rules) subject(request Request, defaultAccount string) Subject {
	if request.Namespace != r.OwnNamespace {
		defaultAccount = cmp.Or(defaultAccount, r.TenantAccount)
	}
	return Subject{
		Namespace: request.Namespace, ServiceAccount: cmp.Or(request.ServiceAccount, defaultAccount),
		IsTenant: defaultAccount != "" && request.Namespace != r.OwnNamespace,
	}
}
