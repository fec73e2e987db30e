package faults_test

import (
	"fmt"
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/reconcilers/api"
	"github.com/lockstep-gitops/lockstep/test/internal/instaclustr"
)

func remoteID(obj *unstructured.Unstructured) string {
	value, _, _ := unstructured.NestedString(obj.Object, "status", "id")
	return value
}

// compareRemote wants one resource at Instaclustr for each object, and no other.
func (s *scene) compareRemote(want *tree, live picture) error {
	wanted, found := map[string]string{}, map[string]string{}
	for _, i := range want.ids(func(i id) bool { return i.kind.isRemote() && live[i] != nil }) {
		if wanted[remoteID(live[i])] = i.String(); i.kind == mirror {
			wanted[remoteID(live[i])] = fmt.Sprint(i, " ", latency(want.objects[i].edition))
		}
	}
	for _, p := range s.account.Peerings() {
		found[p.ID] = id{peering, p.PeerVPCNetworkName}.String()
	}
	for _, mirrorID := range s.account.IDs(instaclustr.KafkaMirror) {
		settings, _ := s.account.Mirror(mirrorID)
		found[mirrorID] = fmt.Sprint(id{mirror, settings.TopicsRegex}, " ", settings.TargetLatency)
	}
	if !maps.Equal(found, wanted) {
		return fmt.Errorf("at Instaclustr there is %v, not %v", found, wanted)
	}
	return nil
}

// expireIntents spares the 90 s for which Lockstep looks for the result of a request that it
// stored and never sent, and then asks for another as a person would. The simulator shows a
// resource at once, so Lockstep finds any result before it heeds that.
func (s *scene) expireIntents(live picture) {
	const enough = 85 * time.Second
	for _, obj := range live {
		text, _, _ := unstructured.NestedString(obj.Object, "status", "intent", "deadline")
		deadline, err := time.Parse(time.RFC3339, text)
		if err != nil || time.Until(deadline) > enough || obj.GetAnnotations()[api.RecreateAnnotation] == text || remoteID(obj) != "" {
			continue
		}
		// The answer comes first, so that the object never stalls and no commit turns red.
		past := time.Now().Add(-time.Minute).UTC().Format(time.RFC3339)
		answer := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q,"annotations":{%q:%q}}}`, obj.GetResourceVersion(), api.RecreateAnnotation, past)
		if s.Client.Patch(s.t.Context(), obj, client.RawPatch(types.MergePatchType, answer)) != nil {
			continue
		}
		patch := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q},"status":{"intent":{"deadline":%q}}}`, obj.GetResourceVersion(), past)
		if s.Client.Status().Patch(s.t.Context(), obj, client.RawPatch(types.MergePatchType, patch)) == nil {
			s.note("end the intent of %s/%s", obj.GetKind(), obj.GetName())
			s.requestReconcile(obj)
		}
	}
}
