package instaclustr

import (
	"context"
	"fmt"
	"slices"

	"github.com/lockstep-gitops/lockstep/reconcilers/api"
	"github.com/lockstep-gitops/lockstep/reconcilers/api/kafkamanagement/v1beta1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/instaclustr/rest"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

func mirrorKind(s services) lifecycle.Kind[*v1beta1.Mirror] {
	return lifecycle.Kind[*v1beta1.Mirror]{
		New:      func() *v1beta1.Mirror { return &v1beta1.Mirror{} },
		Status:   func(obj *v1beta1.Mirror) *api.Status { return &obj.Status.Status },
		Resource: func(obj *v1beta1.Mirror) lifecycle.Resource { return &mirror{services: s, obj: obj} },

		MirrorStatus: setInSync,
	}
}

// mirror is what one Mirror stands for, during one pass.
type mirror struct {
	services
	obj *v1beta1.Mirror

	// account is set by Observe and by Search, one of which precedes every other call.
	account *account
	// properties are those of an external source. Only a Create needs them.
	properties string
}

var (
	_ lifecycle.ServerNamed = (*mirror)(nil)
	_ lifecycle.Updatable   = (*mirror)(nil)
)

func (m *mirror) ID() string { return m.obj.Status.ID }

func (m *mirror) Bind(id string) { recordMirror(&m.obj.Status, rest.Mirror{ID: id}) }

func (m *mirror) Tracking() *api.Tracking { return &m.obj.Status.Tracking }

func (m *mirror) Compare(resource lifecycle.ServerNamed) lifecycle.Likeness {
	other := resource.(*mirror)
	likeness := lifecycle.Likeness{
		Equal: m.request().Fingerprint() == other.request().Fingerprint() && mayShareAccount(m.obj.Status.AccountID, other.obj.Status.AccountID),
	}
	if !haveSameProperties(m.obj, other.obj) {
		likeness.Unverified = "connection properties"
	}
	return likeness
}

func (m *mirror) Observe(ctx context.Context) (lifecycle.Observation, error) {
	if err := m.connect(ctx); err != nil {
		return lifecycle.Observation{}, err
	}
	remote, err := m.account.api.GetMirror(ctx, m.ID())
	if isNotFound(err) {
		// Somebody may have stopped the copying on purpose, and a new mirror would start it over.
		return lifecycle.Observation{RecreateOnlyOnRequest: true}, m.confirmAbsence(ctx)
	} else if err != nil {
		return lifecycle.Observation{}, classify(err)
	}
	recordMirror(&m.obj.Status, remote)
	seen := lifecycle.Observation{Exists: true, Verdict: judgeMirror(m.obj.Status)}
	if fields := remote.Differences(m.request()); len(fields) > 0 {
		seen.Verdict = mismatch(remote.ID, fields)
	}
	if want := m.obj.Spec.TargetLatency; remote.TargetLatency != want {
		seen.Difference = fmt.Sprintf("targetLatency was %d, not %d", remote.TargetLatency, want)
	}
	if m.obj.Status.AccountID == "" {
		// Neither Instaclustr's operator nor the previous release recorded it.
		err = m.recordAccount(ctx)
	}
	return seen, err
}

func (m *mirror) confirmAbsence(ctx context.Context) error {
	all, err := m.list(ctx)
	if slices.ContainsFunc(all, func(listed rest.Mirror) bool { return listed.ID == m.ID() }) {
		return lifecycle.Wait(reasonStillListed, "Instaclustr lists mirror %s but answers 404 for it; waiting until the two agree", m.ID())
	}
	if err == nil {
		m.Bind(m.ID()) // Its state and topics are no more.
	}
	return err
}

func (m *mirror) Search(ctx context.Context) (lifecycle.Listing, error) {
	if err := m.connect(ctx); err != nil {
		return lifecycle.Listing{}, err
	}
	// Tracing a lost answer needs no Secret.
	if !m.committed() {
		var err error
		if m.properties, err = readProperties(ctx, m.credentials.live, m.obj); err != nil {
			return lifecycle.Listing{}, err
		}
		if m.obj.Status.PropertiesHash, err = hashProperties(m.obj, m.properties); err != nil {
			return lifecycle.Listing{}, err
		}
	}
	all, err := m.list(ctx)
	listing := lifecycle.Listing{Fingerprint: m.request().Fingerprint(), Settings: m.request().Settings()}
	for _, listed := range all {
		if listed.Fingerprint() == listing.Fingerprint {
			listing.Match(listed.ID, listed.Settings())
		} else {
			listing.Others = append(listing.Others, listed.ID)
		}
	}
	return listing, err
}

func (m *mirror) Create(ctx context.Context) error {
	remote, err := m.account.api.CreateMirror(ctx, m.request())
	if err != nil {
		return classifyCreate(err)
	}
	recordMirror(&m.obj.Status, remote)
	return nil
}

func (m *mirror) Update(ctx context.Context) error {
	return classifyChange(m.account.api.SetTargetLatency(ctx, m.ID(), m.obj.Spec.TargetLatency))
}

func (m *mirror) Delete(ctx context.Context) error {
	return classifyDelete(m.account.api.DeleteMirror(ctx, m.ID()))
}

// committed reports whether a mirror exists or may exist. From then on the account in the
// status is fixed.
func (m *mirror) committed() bool { return m.ID() != "" || m.obj.Status.Intent != nil }

func (m *mirror) connect(ctx context.Context) error {
	if m.account != nil {
		return nil
	}
	client, err := m.credentials.clientFor(ctx, m.obj)
	if err != nil {
		return err
	}
	if externalOf(m.obj) != nil {
		client = client.WithRedaction(func(text string) string { return censor(text, m.properties) })
	}
	m.account = &account{api: client}
	return nil
}

// list returns the mirrors of the Kafka Connect cluster, and an error unless the credentials are
// still those of the account in which this one was requested.
func (m *mirror) list(ctx context.Context) ([]rest.Mirror, error) {
	cluster := m.obj.Spec.KafkaConnectClusterID
	all, err := m.account.api.ListMirrors(ctx, cluster)
	isUnknown := isNotFound(err)
	if err != nil && !isUnknown {
		return nil, classify(err)
	}
	if !m.committed() {
		if err := m.recordAccount(ctx); err != nil || !isUnknown {
			return all, err
		}
		return nil, lifecycle.Stall(reasonUnknownConnect, "the account of Secret "+secretName+" has no Kafka Connect cluster %s", cluster)
	}
	if err := m.proveAccount(ctx); err != nil || !isUnknown {
		return all, err
	}
	// A cluster that is gone has taken its mirrors with it.
	isListed, err := m.account.hasCluster(ctx, cluster)
	if isListed {
		return nil, lifecycle.Wait(reasonStillListed, "Instaclustr lists cluster %s but answers 404 for its mirrors; waiting until the two agree", cluster)
	}
	return nil, err
}

func (m *mirror) recordAccount(ctx context.Context) error {
	if err := m.nameAccount(ctx); err != nil {
		return err
	}
	return m.account.record(ctx, &m.obj.Status.AccountID)
}

func (m *mirror) proveAccount(ctx context.Context) error {
	if err := m.nameAccount(ctx); err != nil {
		return err
	}
	return m.account.prove(ctx, &m.obj.Status.AccountID, func() (bool, error) {
		return m.account.hasCluster(ctx, m.obj.Spec.KafkaConnectClusterID)
	})
}

// nameAccount learns the account as a peering does, since no route for mirrors names it.
func (m *mirror) nameAccount(ctx context.Context) error {
	_, err := m.account.listPeerings(ctx, rest.GCP)
	return err
}

func (m *mirror) request() rest.MirrorRequest {
	spec := m.obj.Spec
	request := rest.MirrorRequest{
		ConnectClusterID: spec.KafkaConnectClusterID, TargetLatency: spec.TargetLatency,
		MaxTasks: spec.MaxTasks, TopicsRegex: spec.TopicsRegex, RenameTopics: spec.RenameMirroredTopics,
	}
	for _, cluster := range spec.SourceCluster {
		source := rest.Source{Alias: cluster.Alias}
		for _, managed := range cluster.ManagedCluster {
			source.Managed = append(source.Managed, rest.ManagedSource{ClusterID: managed.SourceKafkaClusterID, UsePrivateIPs: managed.UsePrivateIPs})
		}
		for range cluster.ExternalCluster {
			source.External = append(source.External, rest.ExternalSource{Properties: m.properties})
		}
		request.Sources = append(request.Sources, source)
	}
	return request
}
