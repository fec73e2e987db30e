package forge

import (
	"errors"
	"net/http"
)

// A RefusedError is a forge's refusal to take or list the statuses of one commit. Asking
// again soon will not help, and other commits may fare better. Any other error, such as
// an outage, a rate limit or a token that is not valid, is worth retrying.
type RefusedError struct {
	// ForGood is set if the forge blames the commit or its status: it lacks the commit, or
	// finds the status invalid or one too many. Otherwise the answer was 403 or a bare 404,
	// which a token without rights gets too. Such a refusal is for good only if the forge
	// takes a status for another commit.
	ForGood bool
	Err     error
}

func (e *RefusedError) Error() string { return e.Err.Error() }
func (e *RefusedError) Unwrap() error { return e.Err }

// explainStatus is explain for a request about a commit's statuses.
func explainStatus(doing string, err error) error {
	f, ok := errors.AsType[*failureError](err)
	err = explain(doing, err)
	switch {
	case !ok:
		return err
	case f.unknownCommit, f.code == http.StatusBadRequest, f.code == http.StatusUnprocessableEntity:
		return &RefusedError{ForGood: true, Err: err}
	case f.code == http.StatusForbidden, f.code == http.StatusNotFound:
		return &RefusedError{Err: err}
	default:
		return err
	}
}
