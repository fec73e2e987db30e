package lifecycle

import (
	"context"
	"errors"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/record"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/lockstep-gitops/lockstep/reconcilers/api"
	"github.com/lockstep-gitops/lockstep/reconcilers/api/clusterresources/v1beta1"
)

// These tests cover what cannot be staged from outside the process: a stale
// cache, a failing status write, and resources unlike a peering. Any kind's Go
// type would do as their object.
type object = v1beta1.GCPVPCPeering

// bench is a loop over one object, whose cache and status writes a test controls.
type bench struct {
	*loop[*object]
	t        *testing.T
	server   client.Client
	request  ctrl.Request
	recorded chan string

	stale     *object
	failWrite error
	// afterWrite runs once, after the next status write, and may fail it in spite of its effect.
	afterWrite func() error
}

// lastingCRD is a CRD that nobody deletes.
type lastingCRD struct{ crdProbe }

func (lastingCRD) GoesWithCRD(context.Context, client.Object) (bool, error) { return false, nil }

func newBench(t *testing.T, resource func(*object) Resource) *bench {
	t.Helper()
	scheme := runtime.NewScheme()
	require.NoError(t, v1beta1.AddToScheme(scheme))
	obj := &object{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "one", Generation: 1}}
	server := fake.NewClientBuilder().WithScheme(scheme).WithObjects(obj).WithStatusSubresource(obj).Build()
	recorder := record.NewFakeRecorder(16)

	b := &bench{t: t, server: server, request: ctrl.Request{NamespacedName: client.ObjectKeyFromObject(obj)}, recorded: recorder.Events}
	b.loop = &loop[*object]{
		kind: Kind[*object]{
			New:      func() *object { return &object{} },
			Status:   func(o *object) *api.Status { return &o.Status.Status },
			Resource: resource,
		},
		client: interceptor.NewClient(server, interceptor.Funcs{Get: b.cachedGet, SubResourcePatch: b.patchStatus}),
		live:   server,
		crds:   lastingCRD{},
		events: recorder,
	}
	return b
}

func (b *bench) cachedGet(ctx context.Context, c client.WithWatch, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	if obj, ok := into.(*object); ok && b.stale != nil {
		b.stale.DeepCopyInto(obj)
		return nil
	}
	return c.Get(ctx, key, into)
}

func (b *bench) patchStatus(ctx context.Context, c client.Client, _ string, obj client.Object, patch client.Patch, _ ...client.SubResourcePatchOption) error {
	if err := b.failWrite; err != nil {
		b.failWrite = nil
		return err
	}
	err := c.Status().Patch(ctx, obj, patch)
	if after := b.afterWrite; after != nil && err == nil {
		b.afterWrite = nil
		return after()
	}
	return err
}

func (b *bench) reconcile() {
	b.t.Helper()
	_, err := b.Reconcile(b.t.Context(), b.request)
	require.NoError(b.t, err)
}

func (b *bench) object() *object {
	b.t.Helper()
	obj := &object{}
	require.NoError(b.t, b.server.Get(b.t.Context(), b.request.NamespacedName, obj))
	return obj
}

func (b *bench) drainEvents() (events []string) {
	for len(b.recorded) > 0 {
		events = append(events, <-b.recorded)
	}
	return events
}

// lamp is a named resource that can be updated.
type lamp struct {
	exists     bool
	difference string
}

func (l *lamp) Observe(context.Context) (Observation, error) {
	return Observation{Exists: l.exists, Difference: l.difference, Verdict: Ready("Lit", "it shines")}, nil
}
func (l *lamp) Create(context.Context) error { l.exists = true; return nil }
func (l *lamp) Update(context.Context) error { l.difference = ""; return nil }
func (l *lamp) Delete(context.Context) error { l.exists = false; return nil }

func TestANamedResourceIsCreatedUpdatedAndDeleted(t *testing.T) {
	resource := &lamp{}
	b := newBench(t, func(*object) Resource { return resource })

	b.reconcile()
	b.reconcile()
	b.reconcile()
	resource.difference = "it was dimmed"
	b.reconcile()
	assert.Equal(t, &lamp{exists: true}, resource)

	require.NoError(t, b.server.Delete(t.Context(), b.object()))
	b.reconcile()
	assert.Contains(t, b.object().Finalizers, api.Finalizer, "the deletion is not confirmed yet")
	b.reconcile()
	assert.True(t, apierrors.IsNotFound(b.server.Get(t.Context(), b.request.NamespacedName, &object{})))

	assert.Equal(t, []string{
		"Normal Created the request to create it was accepted",
		"Normal Lit it shines",
		"Warning Drifted it was changed outside the cluster, and is being put back: it was dimmed",
		"Normal Deleting waiting for the deletion to be confirmed",
		"Normal Deleted nothing is left to delete",
	}, b.drainEvents())
}

// ticket is a ServerNamed resource of a service that never shows what it has made.
type ticket struct {
	obj  *object
	sold *int
}

func (t ticket) ID() string                                 { return t.obj.Status.ID }
func (t ticket) Bind(id string)                             { t.obj.Status.ID = id }
func (ticket) Observe(context.Context) (Observation, error) { return Observation{}, nil }
func (ticket) Search(context.Context) (Listing, error)      { return Listing{Fingerprint: "f"}, nil }
func (t ticket) Tracking() *api.Tracking                    { return &t.obj.Status.Tracking }
func (ticket) Compare(ServerNamed) Likeness                 { return Likeness{} }
func (t ticket) Delete(context.Context) error               { *t.sold--; return nil }
func (t ticket) Create(context.Context) error {
	*t.sold++
	t.Bind(strconv.Itoa(*t.sold))
	return nil
}

func TestAStaleCacheCausesNoSecondCreate(t *testing.T) {
	for name, finalizers := range map[string][]string{"before the finalizer": nil, "before the intent": {api.Finalizer}} {
		t.Run(name, func(t *testing.T) {
			var sold int
			b := newBench(t, func(obj *object) Resource { return ticket{obj, &sold} })
			early := b.object()
			early.Finalizers = finalizers
			require.NoError(t, b.server.Update(t.Context(), early))

			b.reconcile()
			b.stale = early
			b.reconcile()

			assert.Equal(t, 1, sold)
			assert.Equal(t, "1", b.object().Status.ID)
			assert.Len(t, b.drainEvents(), 1)
		})
	}
}

func TestNothingIsCreatedWithoutAStoredIntent(t *testing.T) {
	var sold int
	b := newBench(t, func(obj *object) Resource { return ticket{obj, &sold} })
	outage := errors.New("etcd is down")
	b.failWrite = outage

	_, err := b.Reconcile(t.Context(), b.request)

	require.ErrorIs(t, err, outage)
	assert.Zero(t, sold)
	assert.Nil(t, b.object().Status.Intent, "no request is under way, so none is to be waited for")
}

func TestAFailedStatusWriteCostsNoOutcome(t *testing.T) {
	outage := errors.New("etcd is down")
	for name, failing := range map[string]struct{ confirmation, nextWrite error }{
		"the intent is stored, but that is not confirmed": {confirmation: outage},
		"the id cannot be stored":                         {nextWrite: outage},
	} {
		t.Run(name, func(t *testing.T) {
			var sold int
			b := newBench(t, func(obj *object) Resource { return ticket{obj, &sold} })
			b.afterWrite = func() error {
				b.failWrite = failing.nextWrite
				return failing.confirmation
			}
			_, err := b.Reconcile(t.Context(), b.request)
			require.ErrorIs(t, err, outage)

			b.reconcile()

			assert.Equal(t, 1, sold)
			assert.Equal(t, "1", b.object().Status.ID)
		})
	}
}

func TestATwinInAnotherProcessIsNotOvertaken(t *testing.T) {
	var sold int
	b := newBench(t, func(obj *object) Resource { return ticket{obj, &sold} })
	b.afterWrite = func() error {
		other := &object{ObjectMeta: metav1.ObjectMeta{Namespace: twin.Namespace, Name: twin.Name}}
		require.NoError(t, b.server.Create(t.Context(), other))
		other.Status.Intent = &api.Intent{Fingerprint: "f"}
		return b.server.Status().Update(t.Context(), other)
	}

	b.reconcile()

	assert.Zero(t, sold)
	assert.Nil(t, b.object().Status.Intent)
	assert.Equal(t, reasonAwaitingTwin, b.object().Status.Conditions[0].Reason)
}

// slowTicket is sold while Lockstep begins to shut down.
type slowTicket struct {
	ticket
	shutDown func()
}

func (t slowTicket) Create(ctx context.Context) error {
	t.shutDown()
	if err := ctx.Err(); err != nil {
		return err
	}
	return t.ticket.Create(ctx)
}

func TestAShutdownWaitsForTheAnswer(t *testing.T) {
	ctx, shutDown := context.WithCancel(t.Context())
	b := newBench(t, func(obj *object) Resource { return slowTicket{ticket{obj, new(int)}, shutDown} })

	_, _ = b.Reconcile(ctx, b.request)

	assert.Equal(t, "1", b.object().Status.ID)
}
