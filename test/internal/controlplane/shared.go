package controlplane

import (
	"crypto/x509"
	"fmt"

	"k8s.io/client-go/util/cert"

	"github.com/lockstep-gitops/lockstep/test/internal/scratch"
)

// Access is what another process needs to use a running control plane.
type Access struct {
	URL      string
	AuditLog string
	// Certificate, in PEM, and Key, in DER, are the authority's, which signs for new users.
	Certificate, Key []byte
}

// Access returns the argument for [Join].
func (c *ControlPlane) Access() (Access, error) {
	key, err := x509.MarshalECPrivateKey(c.authority.key)
	return Access{URL: c.url, AuditLog: c.Audit.path, Certificate: c.authority.certPEM, Key: key}, err
}

// Join returns a control plane that another process runs, and writes its users'
// kubeconfigs to dir. Only that process may stop it or kill its API server.
func Join(access Access, dir *scratch.Dir) (*ControlPlane, error) {
	certificates, err := cert.ParseCertsPEM(access.Certificate)
	if err != nil {
		return nil, fmt.Errorf("reading the authority's certificate: %w", err)
	}
	key, err := x509.ParseECPrivateKey(access.Key)
	if err != nil {
		return nil, fmt.Errorf("reading the authority's key: %w", err)
	}
	c := &ControlPlane{
		Audit:     newAuditLog(access.AuditLog),
		dir:       dir,
		authority: &authority{cert: certificates[0], certPEM: access.Certificate, key: key},
		url:       access.URL,
	}
	c.Admin, err = c.newUser("admin", []string{Admins})
	return c, err
}
