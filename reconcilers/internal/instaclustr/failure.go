package instaclustr

import (
	"net/http"

	"github.com/lockstep-gitops/lockstep/reconcilers/internal/instaclustr/rest"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

// classify stalls on rejected credentials, and leaves other errors to be retried.
func classify(err error) error {
	if code := rest.StatusCode(err); code == http.StatusUnauthorized || code == http.StatusForbidden {
		return lifecycle.Stall(reasonCredentialsRejected, "%v. Secret %s needs a user's Provisioning API key", err, secretName)
	}
	return err
}

// classifyCreate also stalls on a request that the service won't have, and says
// whether anything may have been made.
func classifyCreate(err error) error {
	if !rest.HadNoEffect(err) {
		return err
	}
	switch rest.StatusCode(err) {
	case 0, http.StatusUnauthorized, http.StatusForbidden, http.StatusTooManyRequests:
		return lifecycle.NoEffect(classify(err))
	default:
		return lifecycle.NoEffect(lifecycle.Stall(reasonRefused, "%v", err))
	}
}

func isNotFound(err error) bool { return rest.StatusCode(err) == http.StatusNotFound }
