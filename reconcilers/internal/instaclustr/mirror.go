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
	}
}

// mirror is what one Mirror stands for, during one pass.
type mirror struct {
	services
	obj *v1beta1.Mirror

	// api is set by Observe and by Search, one of which precedes every other call.
	api *rest.Client
	// properties are those of an external source. Only a Create needs them.
	properties string
}

var (
	_ lifecycle.ServerNamed = (*mirror)(nil)
	_ lifecycle.Updatable   = (*mirror)(nil)
)

func (m *mirror) ID() string { return m.obj.Status.ID }

func (m *mirror) Bind(id string) { recordMirror(&m.obj.Status, rest.Mirror{ID: id}) }

func (m *mirror) Observe(ctx context.Context) (lifecycle.Observation, error) {
	if err := m.connect(ctx); err != nil {
		return lifecycle.Observation{}, err
	}
	remote, err := m.api.GetMirror(ctx, m.ID())
	if isNotFound(err) {
		return lifecycle.Observation{}, m.confirmAbsence(ctx)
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
	return seen, nil
}

func (m *mirror) confirmAbsence(ctx context.Context) error {
	all, err := m.list(ctx)
	if slices.ContainsFunc(all, func(listed rest.Mirror) bool { return listed.ID == m.ID() }) {
		return lifecycle.Wait(reasonStillListed, "Instaclustr lists mirror %s but answers 404 for it; waiting until the two agree", m.ID())
	}
	return err
}

func (m *mirror) Search(ctx context.Context) (lifecycle.Listing, error) {
	if err := m.connect(ctx); err != nil {
		return lifecycle.Listing{}, err
	}
	// Without an intent, Create is next. Tracing a lost answer needs no Secret.
	if m.obj.Status.Intent == nil {
		var err error
		if m.properties, err = readProperties(ctx, m.credentials.live, m.obj); err != nil {
			return lifecycle.Listing{}, err
		}
	}
	all, err := m.list(ctx)
	listing := lifecycle.Listing{Fingerprint: m.request().Fingerprint()}
	for _, listed := range all {
		if listed.Fingerprint() == listing.Fingerprint {
			listing.Matching = append(listing.Matching, listed.ID)
		} else {
			listing.Others = append(listing.Others, listed.ID)
		}
	}
	return listing, err
}

func (m *mirror) Create(ctx context.Context) error {
	remote, err := m.api.CreateMirror(ctx, m.request())
	if err != nil {
		return classifyCreate(err)
	}
	recordMirror(&m.obj.Status, remote)
	return nil
}

func (m *mirror) Update(ctx context.Context) error {
	return classifyChange(m.api.SetTargetLatency(ctx, m.ID(), m.obj.Spec.TargetLatency))
}

func (m *mirror) Delete(ctx context.Context) error {
	return classifyDelete(m.api.DeleteMirror(ctx, m.ID()))
}

func (m *mirror) connect(ctx context.Context) error {
	if m.api != nil {
		return nil
	}
	client, err := m.credentials.clientFor(ctx, m.obj)
	if m.api = client; err == nil && externalOf(m.obj) != nil {
		m.api = client.WithRedaction(func(text string) string { return censor(text, m.properties) })
	}
	return err
}

// list cannot tell a cluster that is gone from one that is another account's.
func (m *mirror) list(ctx context.Context) ([]rest.Mirror, error) {
	all, err := m.api.ListMirrors(ctx, m.obj.Spec.KafkaConnectClusterID)
	if isNotFound(err) {
		return nil, lifecycle.Stall(reasonUnknownConnect, "Instaclustr shows no Kafka Connect cluster %s: either it is gone, or Secret %s is for "+
			"another account. If it is gone, the annotation %s=true lets this object be deleted", m.obj.Spec.KafkaConnectClusterID, secretName, api.KeepAnnotation)
	}
	return all, classify(err)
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
