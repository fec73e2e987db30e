package apply

import (
	"bytes"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/lockstep-gitops/lockstep/sync/internal/cluster/mark"
)

// meantByHand are the beginnings of the labels and annotations that people set
// with kubectl to steer a controller. Undoing one within the second would
// delete a protected object, or turn a restart back.
var meantByHand = []string{mark.PruneDisabled.Key, "reconcile.fluxcd.io/", "lockstep.gitops/", "kubectl.kubernetes.io/restartedAt"}

// split divides the fields of a manager into drift and those that are meant to
// be set by hand. Either is nil if it has none.
func split(live *unstructured.Unstructured, fields *metav1.FieldsV1) (drift, meant *metav1.FieldsV1) {
	var owned, marks fieldpath.Set
	if fields == nil || owned.FromJSON(bytes.NewReader(fields.GetRawBytes())) != nil {
		return fields, nil
	}
	for path := range owned.All() {
		if isMeantByHand(path) || path.Equals(specSuspend) && mark.Suspended(live) {
			marks.Insert(path.Copy())
		}
	}
	return encodeFields(owned.Difference(&marks)), encodeFields(&marks)
}

func encodeFields(set *fieldpath.Set) *metav1.FieldsV1 {
	raw, err := set.ToJSON()
	if err != nil || set.Empty() {
		return nil
	}
	return metav1.NewFieldsV1(string(raw))
}

// isMeantByHand also holds for the bare maps, which whoever sets the first key owns.
func isMeantByHand(path fieldpath.Path) bool {
	for _, field := range []string{".metadata.annotations", ".metadata.labels"} {
		_, rest, found := strings.Cut(path.String(), field)
		if found && rest == "" {
			return true
		}
		for _, prefix := range meantByHand {
			if strings.HasPrefix(rest, "."+prefix) {
				return true
			}
		}
	}
	return false
}
