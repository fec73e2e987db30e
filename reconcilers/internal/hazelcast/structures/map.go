package structures

import (
	"cmp"
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	member "github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/client"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/config"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

func mapEntry(secrets client.Reader) entryFunc[*v1alpha1.Map, config.Map] {
	return func(ctx context.Context, m *v1alpha1.Map, hz *v1alpha1.HazelcastSpec) (config.Map, error) {
		spec := m.Spec
		isDevice := func(d v1alpha1.LocalDevice) bool {
			return spec.TieredStore != nil && d.Name == spec.TieredStore.DiskDeviceName
		}
		nativeNearCache := spec.NearCache != nil && spec.NearCache.InMemoryFormat == v1alpha1.FormatNative
		if err := cmp.Or(
			checkStorage(spec.InMemoryFormat, spec.PersistenceEnabled, hz),
			needs(nativeNearCache, "nearCache.inMemoryFormat", hz.NativeMemory != nil, "nativeMemory"),
			needs(spec.MerkleTree != nil, "merkleTree", hz.LicenseSecret() != "", "licenseKeySecretName"),
			needs(spec.TieredStore != nil, "tieredStore", slices.ContainsFunc(hz.LocalDevices, isDevice), "localDevices naming its device"),
		); err != nil {
			return config.Map{}, err
		}
		properties, err := storeProperties(ctx, secrets, m)
		return config.MapOf(v1alpha1.NameOf(m), spec, properties), err
	}
}

func storeProperties(ctx context.Context, secrets client.Reader, m *v1alpha1.Map) (map[string]string, error) {
	store := m.Spec.MapStore
	if store == nil || store.PropertiesSecretName == "" {
		return nil, nil
	}
	var secret corev1.Secret
	err := secrets.Get(ctx, types.NamespacedName{Namespace: m.Namespace, Name: store.PropertiesSecretName}, &secret)
	if apierrors.IsNotFound(err) {
		return nil, lifecycle.Wait(reasonAwaitingSecret, "spec.mapStore.propertiesSecretName: %v", err)
	}
	properties := map[string]string{}
	for key, value := range secret.Data {
		// Members trim what they read from the file, and not what they are sent.
		properties[key] = strings.ToValidUTF8(strings.TrimSpace(string(value)), "")
	}
	return properties, err
}

// updateMap brings a running map's retention in line. It returns the fields that
// differ all the same, as they do if the map was in use before it was configured.
func updateMap(ctx context.Context, c *member.Client, name string, want config.Map) (differing []string, err error) {
	if config.IsPattern(name) {
		return nil, nil
	}
	running, err := c.RunningMap(ctx, name)
	if err != nil {
		return nil, err
	}
	if running.Retention != want.Retention {
		if err := c.UpdateMap(ctx, name, want.Retention); err != nil {
			return nil, err
		}
		if running, err = c.RunningMap(ctx, name); err != nil {
			return nil, err
		}
	}
	for field, same := range map[string]bool{
		"backupCount":       running.BackupCount == want.BackupCount,
		"asyncBackupCount":  running.AsyncBackupCount == want.AsyncBackupCount,
		"inMemoryFormat":    running.InMemoryFormat == want.InMemoryFormat,
		"timeToLiveSeconds": running.TimeToLiveSeconds == want.TimeToLiveSeconds,
		"maxIdleSeconds":    running.MaxIdleSeconds == want.MaxIdleSeconds,
		"eviction":          running.Eviction == want.Eviction,
	} {
		if !same {
			differing = append(differing, field)
		}
	}
	return differing, nil
}
