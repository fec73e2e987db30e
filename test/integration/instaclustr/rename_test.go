package instaclustr_test

import (
	"fmt"
	"testing"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/lockstep-gitops/lockstep/reconcilers/api"
	kafka "github.com/lockstep-gitops/lockstep/reconcilers/api/kafkamanagement/v1beta1"
	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/test/internal/gitea"
	"github.com/lockstep-gitops/lockstep/test/internal/instaclustr"
	"github.com/lockstep-gitops/lockstep/test/internal/rig"
	"github.com/lockstep-gitops/lockstep/test/internal/sample"
)

// named returns one object of each kind. Their specs are the same whatever the name.
func (s *scene) named(name string) (all []specimen) {
	for _, kind := range kinds {
		o := s.newSpecimen(kind, 0)
		o.SetName(name)
		all = append(all, o)
	}
	return all
}

func (s *scene) manifests(all []specimen) rig.Files {
	files := rig.Files{"infra/config.yaml": sample.ConfigMap("config", "1")}
	for _, o := range all {
		manifest, err := o.MarshalJSON()
		require.NoError(s.t, err)
		files[fmt.Sprintf("infra/%s.yaml", o.kind)] = string(manifest)
	}
	return files
}

// awaitHandedOver checks that the successors have the only resources that were ever made.
func (s *scene) awaitHandedOver(predecessors, successors []specimen) {
	s.t.Helper()
	for _, o := range predecessors {
		s.AwaitGone(o.Unstructured)
	}
	s.awaitOnlyRemote(successors)
	assert.Equal(s.t, len(kinds), s.account.Requests(instaclustr.Create))
	assert.Zero(s.t, s.account.Requests(instaclustr.Delete))
}

func TestARenameInGitKeepsTheResource(t *testing.T) {
	t.Parallel()
	s := newScene(t, instaclustr.Behaviour{})
	repo := s.Repo()
	first, second, third := s.named("first"), s.named("second"), s.named("third")
	sha := repo.Push(s.manifests(first))
	repo.GitRepository("repo")
	repo.Provider("forge", repo.URL)
	s.Apply(`{apiVersion: lockstep.gitops/v1alpha1, kind: Report, metadata: {name: repo}, spec: {context: live, sourceRef: {name: repo}, providerRef: {name: forge}}}`)
	app := s.App("repo", "infra", func(spec *kustomizev1.KustomizationSpec) { spec.Wait = true })
	s.start()
	repo.AwaitStatus(sha, "live", gitea.Success)

	// The guard cannot tell a rename from a loss, so the new objects do.
	sha = repo.Push(s.manifests(second))
	repo.Poll()
	s.AwaitCondition(app, v1alpha1.PruneHeldCondition, metav1.ConditionTrue, "")
	assert.Contains(t, repo.AwaitStatus(sha, "live", gitea.Failure).Description, "Held 4 deletions")
	for _, o := range second {
		assert.Contains(t, s.awaitWaiting(o.Unstructured, "AwaitingHandover"),
			fmt.Sprintf("take over %s from %s/first", s.account.IDs(o.kind)[0], s.Namespace))
	}
	approval := s.Run("approve", "-n", s.Namespace, "infra")
	require.Zero(t, approval.ExitCode, approval.Stderr)
	s.awaitHandedOver(first, second)
	repo.AwaitStatus(sha, "live", gitea.Success)

	sha = repo.PushMessage("Rename again\n\nLockstep-Prune: allow", s.manifests(third))
	repo.Poll()
	s.awaitHandedOver(second, third)
	repo.AwaitStatus(sha, "live", gitea.Success)
}

func TestADeletionWaitsForASuccessorThatCannotActYet(t *testing.T) {
	t.Parallel()
	s := newScene(t, instaclustr.Behaviour{})
	lockstep := s.start("--watch-all-namespaces=false")
	old, moved := s.createOneOfEachKind(), s.named("moved")
	s.awaitOnlyRemote(old)

	// The other namespace has no Secret so far, and another process serves it.
	lockstep.Kill()
	there := newScene(t, instaclustr.Behaviour{})
	there.service, there.account = s.service, s.account
	there.Delete(there.secret())
	for _, o := range moved {
		o.SetNamespace(there.Namespace)
		there.Create(o.Unstructured)
	}
	s.deleteAll(old)
	lockstep.Restart()
	for _, o := range old {
		assert.Contains(t, s.awaitWaiting(o.Unstructured, "AwaitingSuccessor"), there.Namespace+"/moved")
	}

	there.setCredentials(s.account.Username, s.account.APIKey)
	there.start()
	s.awaitHandedOver(old, moved)
	s.deleteAll(moved)
	s.awaitNoRemote(moved)
}

func TestAMirrorWithANewPasswordIsNotTakenForARenamedOne(t *testing.T) {
	t.Parallel()
	s := newScene(t, instaclustr.Behaviour{})
	s.start()
	secret := &corev1.Secret{ObjectMeta: s.Meta("brokers"), StringData: map[string]string{"properties": properties}}
	s.Create(secret)
	first := s.createMirror(external(kafka.ExternalCluster{SourceConnectionPropertiesSecretRef: &kafka.SecretKeyRef{Name: "brokers"}}))
	s.AwaitReady(first)
	id := first.Status.ID
	replace := func(old *kafka.Mirror, name string) *kafka.Mirror {
		m := &kafka.Mirror{ObjectMeta: s.Meta(name), Spec: old.Spec}
		s.Create(m)
		s.Delete(old)
		return m
	}

	renamed := replace(first, "renamed")
	s.AwaitReady(renamed)
	assert.Equal(t, id, renamed.Status.ID)

	s.Edit(secret, func() { secret.Data["properties"] = []byte(properties + "sasl.password=new\n") })
	rotated := replace(renamed, "rotated")
	assert.Contains(t, s.awaitStalled(rotated, "HandoverUnconfirmed"), "may have other connection properties")
	s.awaitWaiting(renamed, "AwaitingSuccessor")
	s.annotate(rotated, api.ForeignAnnotation, id)
	s.AwaitReady(rotated)
	s.AwaitGone(renamed)

	assert.Equal(t, []string{rotated.Status.ID}, s.account.IDs(instaclustr.KafkaMirror))
	settings, _ := s.account.Mirror(rotated.Status.ID)
	assert.Contains(t, settings.Sources[0].External[0].Properties, "sasl.password=new")
}
