package report

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"slices"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
)

// The API server's work on a write grows with the number of fields, and a verdict is stored before it
// is posted. So a large Report lists only the apps that have a part in a verdict.

const (
	// maxListedApps is how many apps a Report lists in any case.
	maxListedApps = 100
	// maxUnpacked is far more than the records of any source's apps.
	maxUnpacked = 64 << 20
)

func isAtRest(a v1alpha1.App) bool { return a.State == v1alpha1.Success && !isOwed(a) }

// pack moves the records of a large Report's healthy apps from Apps to OtherApps.
func pack(status *v1alpha1.ReportStatus) error {
	if len(status.Apps) <= maxListedApps {
		return nil
	}
	others := slices.DeleteFunc(slices.Clone(status.Apps), func(a v1alpha1.App) bool { return !isAtRest(a) })
	var packed bytes.Buffer
	zipper, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed) // Only a wrong level is an error.
	if err := errors.Join(json.NewEncoder(zipper).Encode(others), zipper.Close()); err != nil {
		return err
	}
	status.Apps, status.OtherApps = slices.DeleteFunc(slices.Clone(status.Apps), isAtRest), v1alpha1.PackedApps{Count: len(others), Records: packed.Bytes()}
	return nil
}

// unpack moves them back. Records that cannot be read are dropped, so their apps are judged as new ones.
func unpack(status *v1alpha1.ReportStatus) error {
	packed := status.OtherApps.Records
	if status.OtherApps = (v1alpha1.PackedApps{}); len(packed) == 0 {
		return nil
	}
	var others []v1alpha1.App
	unzipper, err := gzip.NewReader(bytes.NewReader(packed))
	if err == nil {
		err = json.NewDecoder(io.LimitReader(unzipper, maxUnpacked)).Decode(&others)
	}
	if err != nil {
		return err
	}
	status.Apps = append(others, status.Apps...)
	slices.SortFunc(status.Apps, func(a, b v1alpha1.App) int { return cmp.Compare(a.Name, b.Name) })
	return nil
}
