package instaclustr

import (
	"net/http"
	"slices"
	"strings"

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

// classifyCreate also says whether anything may have been made.
func classifyCreate(err error) error {
	if !rest.HadNoEffect(err) {
		return err
	}
	return lifecycle.NoEffect(classifyChange(err))
}

// classifyChange also stalls on a request that the service won't have.
func classifyChange(err error) error {
	passing := []int{0, http.StatusUnauthorized, http.StatusForbidden, http.StatusTooManyRequests}
	if rest.HadNoEffect(err) && !slices.Contains(passing, rest.StatusCode(err)) {
		return lifecycle.Stall(reasonRefused, "%v", err)
	}
	return classify(err)
}

// classifyDelete ignores a 404. The next Observe finds out whether the resource is gone.
func classifyDelete(err error) error {
	if isNotFound(err) {
		return nil
	}
	return classify(err)
}

// mismatch judges a resource whose spec was edited while Instaclustr's operator
// had it: that admitted such edits, and never sent them.
func mismatch(id string, fields []string) lifecycle.Verdict {
	return lifecycle.Stalled(reasonSpecMismatch, "%s differs from the spec in %s, which Instaclustr cannot change; delete this object and apply it again",
		id, strings.Join(fields, " and "))
}

func isNotFound(err error) bool { return rest.StatusCode(err) == http.StatusNotFound }
