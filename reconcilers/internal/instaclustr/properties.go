package instaclustr

import (
	"context"
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/kafkamanagement/v1beta1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

// externalOf returns nil for a mirror of a managed cluster.
func externalOf(obj *v1beta1.Mirror) *v1beta1.ExternalCluster {
	for _, source := range obj.Spec.SourceCluster {
		if len(source.ExternalCluster) > 0 {
			return &source.ExternalCluster[0]
		}
	}
	return nil
}

// readProperties returns the connection properties of an external source.
func readProperties(ctx context.Context, live client.Reader, obj *v1beta1.Mirror) (string, error) {
	external := externalOf(obj)
	if external == nil {
		return "", nil
	}
	properties := external.SourceConnectionProperties
	if ref := external.SourceConnectionPropertiesSecretRef; ref != nil {
		var secret corev1.Secret
		if err := live.Get(ctx, types.NamespacedName{Namespace: obj.Namespace, Name: ref.Name}, &secret); err != nil && !apierrors.IsNotFound(err) {
			return "", err
		}
		if properties = string(secret.Data[ref.Key]); strings.TrimSpace(properties) == "" {
			return "", lifecycle.Wait(reasonAwaitingSecret, "sourceConnectionPropertiesSecretRef: there is no Secret %s with the key %s", ref.Name, ref.Key)
		}
	}
	// Java would take an editor's byte-order mark for part of the first key.
	return strings.TrimPrefix(properties, "\ufeff"), nil
}

// hashIterations make guessing a password from its hash slow.
const hashIterations = 100_000

// hashProperties is empty unless the properties come from a Secret.
func hashProperties(obj *v1beta1.Mirror, properties string) (string, error) {
	if external := externalOf(obj); external == nil || external.SourceConnectionPropertiesSecretRef == nil {
		return "", nil
	}
	salt := strings.ToLower(obj.Spec.KafkaConnectClusterID)
	hash, err := pbkdf2.Key(sha256.New, properties, []byte(salt), hashIterations, 16)
	return hex.EncodeToString(hash), err
}

// haveSameProperties reports whether two objects are known to connect to their source alike.
func haveSameProperties(a, b *v1beta1.Mirror) bool {
	x, y := externalOf(a), externalOf(b)
	switch {
	case x == nil || y == nil:
		return x == y
	case x.SourceConnectionProperties != "":
		return x.SourceConnectionProperties == y.SourceConnectionProperties
	default:
		return a.Status.PropertiesHash != "" && a.Status.PropertiesHash == b.Status.PropertiesHash
	}
}

var word = regexp.MustCompile(`[\pL\pN]+`)

// censor makes the service's explanation fit to show. It masks each stretch
// without spaces that shares a word with the properties, however that was quoted.
// If they are not at hand, it shows nothing.
func censor(explanation, properties string) string {
	if properties == "" {
		return ""
	}
	secret := sets.New(word.FindAllString(strings.ToLower(properties), -1)...)
	stretches := strings.Fields(explanation)
	for i, stretch := range stretches {
		// An escape such as \n or \u0026 would join the next word and disguise it.
		if strings.Contains(stretch, `\`) || secret.HasAny(word.FindAllString(strings.ToLower(stretch), -1)...) {
			stretches[i] = "***"
		}
	}
	return strings.Join(stretches, " ")
}
