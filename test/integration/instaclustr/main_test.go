// Package instaclustr_test drives the lockstep binary against a real API server
// and a simulated Instaclustr.
package instaclustr_test

import (
	"context"
	"flag"
	"fmt"
	"log"
	"slices"
	"strings"
	"testing"
	"time"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	notificationv1 "github.com/fluxcd/notification-controller/api/v1beta3"
	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/reconcilers/api"
	"github.com/lockstep-gitops/lockstep/reconcilers/api/clusterresources/v1beta1"
	kafka "github.com/lockstep-gitops/lockstep/reconcilers/api/kafkamanagement/v1beta1"
	"github.com/lockstep-gitops/lockstep/test/internal/instaclustr"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
)

func TestMain(m *testing.M) {
	// These tests wait far more than they compute, so run more than one a core.
	if err := flag.Set("test.parallel", "10"); err != nil {
		log.Fatal(err)
	}
	rig.Main(m)
}

type peering = v1beta1.GCPVPCPeering

// A scene is a namespace with credentials, and the account that they open.
type scene struct {
	*rig.Rig
	t       *testing.T
	service *instaclustr.Server
	account *instaclustr.Account
	// request is what every peering made by newPeering asks for.
	request instaclustr.PeeringRequest
}

func newScene(t *testing.T, behaviour instaclustr.Behaviour) *scene {
	t.Helper()
	service, err := instaclustr.Start(t.Context())
	require.NoError(t, err)
	s := &scene{
		Rig:     rig.New(t),
		t:       t,
		service: service,
		account: service.NewAccount(behaviour),
		request: instaclustr.PeeringRequest{
			CDCID:              uuid.NewString(),
			PeerProjectID:      "shop-prod",
			PeerVPCNetworkName: "main",
			PeerSubnets:        []string{"10.20.0.0/16", "10.30.0.0/16"},
		},
	}

	scheme := runtime.NewScheme()
	groups := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, v1beta1.AddToScheme, kafka.AddToScheme,
		sourcev1.AddToScheme, kustomizev1.AddToScheme, notificationv1.AddToScheme)
	require.NoError(t, groups.AddToScheme(scheme))
	s.Client, err = client.NewWithWatch(s.Config, client.Options{Scheme: scheme, FieldOwner: rig.FieldManager})
	require.NoError(t, err)

	s.setCredentials(s.account.Username, s.account.APIKey)
	return s
}

// start runs Lockstep against the simulator, and checks at the end that the
// credentials and the brokers' password reached no log, event or status.
func (s *scene) start(flags ...string) *rig.Lockstep {
	s.t.Helper()
	lockstep := s.Start(append(flags, "--log-level=debug", "--instaclustr-url="+s.service.URL)...)
	s.t.Cleanup(func() {
		ctx := context.WithoutCancel(s.t.Context())
		var events corev1.EventList
		assert.NoError(s.t, s.Client.List(ctx, &events, client.InNamespace(s.Namespace)))
		shown := fmt.Sprint(lockstep.Logs(), events, s.statuses(ctx))
		assert.NotContains(s.t, shown, brokerPassword)
		assert.NotContains(s.t, shown, s.account.APIKey)
		assert.NotContains(s.t, shown, s.account.Username)
	})
	return lockstep
}

func (s *scene) secret() *corev1.Secret { return &corev1.Secret{ObjectMeta: s.Meta("instaclustr")} }

// setCredentials ends each value in a newline, as a file or `echo` would.
func (s *scene) setCredentials(username, apiKey string) {
	s.t.Helper()
	s.Apply(fmt.Sprintf(`
apiVersion: v1
kind: Secret
metadata: {name: instaclustr}
stringData: {username: "%s\n", apiKey: "%s\n"}
`, username, apiKey))
}

func (s *scene) newPeering(name string) *peering {
	return &peering{ObjectMeta: s.Meta(name), Spec: v1beta1.GCPVPCPeeringSpec{
		DataCentreSelector: v1beta1.DataCentreSelector{CDCID: s.request.CDCID},
		PeerProjectID:      s.request.PeerProjectID,
		PeerVPCNetworkName: s.request.PeerVPCNetworkName,
		PeerSubnets:        slices.Clone(s.request.PeerSubnets),
	}}
}

func (s *scene) createPeering(name string) *peering {
	s.t.Helper()
	p := s.newPeering(name)
	s.Create(p)
	return p
}

func (s *scene) readyPeering(name string) *peering {
	s.t.Helper()
	p := s.createPeering(name)
	s.AwaitReady(p)
	return p
}

func (s *scene) annotate(p client.Object, key, value string) {
	s.t.Helper()
	s.patch(p, fmt.Sprintf(`{"metadata":{"annotations":{%q:%q}}}`, key, value))
}

// expireIntent moves the deadline of an open intent into the past.
func (s *scene) expireIntent(p client.Object) {
	s.t.Helper()
	s.patchStatus(p, fmt.Sprintf(`{"intent":{"deadline":%q}}`, time.Now().Add(-time.Minute).Format(time.RFC3339)))
	s.RequestReconcile(p)
}

// askAgain answers, as a person would, that an unanswered request has had no effect.
func (s *scene) askAgain(p client.Object) {
	s.t.Helper()
	s.expireIntent(p)
	_, deadline, found := strings.Cut(s.awaitStalled(p, "OutcomeUnknown"), api.RecreateAnnotation+"=")
	require.True(s.t, found)
	s.annotate(p, api.RecreateAnnotation, strings.Fields(deadline)[0])
}

// awaitWaiting returns the message of an object that is in progress for the reason.
func (s *scene) awaitWaiting(p client.Object, reason string) string {
	s.t.Helper()
	return s.AwaitCondition(p, fluxmeta.ReconcilingCondition, metav1.ConditionTrue, reason).Message
}

// awaitStalled returns the message of an object that is stalled for the reason.
func (s *scene) awaitStalled(p client.Object, reason string) string {
	s.t.Helper()
	return s.AwaitCondition(p, fluxmeta.StalledCondition, metav1.ConditionTrue, reason).Message
}

func (s *scene) awaitHit(fault *instaclustr.Injection) {
	s.t.Helper()
	s.Eventually(func(c *assert.CollectT) { assert.Positive(c, fault.Hits()) })
}

// awaitEvents waits until the object's events have exactly these types and
// reasons, counting repeats.
func (s *scene) awaitEvents(p client.Object, want ...string) {
	s.t.Helper()
	s.Await("events", func() error {
		var got []string
		for _, event := range s.Events(p) {
			got = append(got, slices.Repeat([]string{event.Type + " " + event.Reason}, int(event.Count))...)
		}
		if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
			return fmt.Errorf("got %q, want %q", got, want)
		}
		return nil
	})
}

// remoteIDs returns the ids of the account's GCP peerings, oldest first.
func (s *scene) remoteIDs() []string { return s.account.IDs(instaclustr.GCPPeering) }

// awaitRemote waits until the account has that many peerings, and returns their ids.
func (s *scene) awaitRemote(count int) []string {
	s.t.Helper()
	s.Eventually(func(c *assert.CollectT) { assert.Len(c, s.remoteIDs(), count) })
	return s.remoteIDs()
}
