package cluster

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/config"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

const (
	// liveKey has the live sections once more, apart from the user's YAML, for
	// Lockstep to read back.
	liveKey = "lockstep-live.yaml"

	licenseKey          = "license-key"
	customKey           = "hazelcast"
	overwriteAnnotation = "hazelcast.com/custom-config-overwrite"
)

// configuration is what has been stored for members to start from.
type configuration struct {
	// checksum covers all that a member reads only at its start, but the keystore.
	checksum, keystoreChecksum string
	ignored                    []string
}

func checksum(parts ...[]byte) string {
	return fmt.Sprintf("%.8x", sha256.Sum256(bytes.Join(parts, []byte{0})))
}

func (p *pass) storeConfiguration(ctx context.Context) (configuration, error) {
	license, err := p.readLicense(ctx)
	if err != nil {
		return configuration{}, err
	}
	custom, err := p.readCustom(ctx)
	if err != nil {
		return configuration{}, err
	}
	stores, err := p.nextStores(ctx)
	if err != nil {
		return configuration{}, err
	}
	args, err := argsFile(&p.hz.Spec, p.secretReader(ctx))
	if err != nil {
		return configuration{}, err
	}
	live := config.LiveOf(&p.hz.Spec)
	for _, contributor := range p.fleet.Contributors {
		if err := contributor.Add(ctx, p.hz, p.view, live); err != nil {
			return configuration{}, err
		}
	}

	settings := config.SettingsOf(p.hz)
	settings.PersistIn(p.volume.baseDir())
	file, ignored := config.File(settings, live, custom)
	secret := &corev1.Secret{ObjectMeta: p.metaWithUserLabels(""), Data: map[string][]byte{config.FileName: file, liveKey: config.Marshal(live)}}
	maps.Copy(secret.Data, stores)
	if args != nil {
		secret.Data[argsFileName] = args
	}
	if err := storeDownloads(&p.hz.Spec, secret.Data); err != nil {
		return configuration{}, err
	}
	if err := p.children.Apply(ctx, p.hz, secret); err != nil {
		return configuration{}, err
	}
	p.fleet.Stored(client.ObjectKeyFromObject(p.hz), live)

	atStart, _ := config.File(settings, &config.Live{}, custom)
	return configuration{checksum(atStart, license), checksum(stores.Contents()...), ignored}, nil
}

// readReference reads a Secret or ConfigMap that a field names.
func (p *pass) readReference(ctx context.Context, field, name string, into client.Object) error {
	err := p.live.Get(ctx, types.NamespacedName{Namespace: p.hz.Namespace, Name: name}, into)
	if apierrors.IsNotFound(err) {
		return lifecycle.Wait(reasonAwaitingInput, "spec.%s: %v", field, err)
	}
	return err
}

func (p *pass) readLicense(ctx context.Context) ([]byte, error) {
	name := p.hz.Spec.LicenseSecret()
	if name == "" {
		return nil, nil
	}
	var secret corev1.Secret
	if err := p.readReference(ctx, "licenseKeySecretName", name, &secret); err != nil {
		return nil, err
	}
	license := bytes.TrimSpace(secret.Data[licenseKey])
	if len(license) == 0 {
		return nil, lifecycle.Stall(reasonInvalidInput, "spec.licenseKeySecretName: Secret %s has nothing under the key %s", name, licenseKey)
	}
	return license, nil
}

func (p *pass) readCustom(ctx context.Context) (config.Custom, error) {
	name := p.hz.Spec.CustomConfigCmName
	if name == "" {
		return config.Custom{}, nil
	}
	var configMap corev1.ConfigMap
	if err := p.readReference(ctx, "customConfigCmName", name, &configMap); err != nil {
		return config.Custom{}, err
	}
	text, found := configMap.Data[customKey]
	if !found {
		return config.Custom{}, lifecycle.Stall(reasonInvalidInput, "spec.customConfigCmName: ConfigMap %s has no key %s", name, customKey)
	}
	custom, err := config.ParseCustom(text, configMap.Annotations[overwriteAnnotation] == "true")
	if err != nil {
		return config.Custom{}, lifecycle.Stall(reasonInvalidInput, "spec.customConfigCmName: ConfigMap %s, key %s: %v", name, customKey, err)
	}
	return custom, nil
}
