package cluster

import (
	"testing"

	"github.com/fluxcd/cli-utils/pkg/object"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	certificatesv1 "k8s.io/api/certificates/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var clusterRole = rbacv1.SchemeGroupVersion.WithKind("ClusterRole")

// awkwardNames are all of up to five of the characters that an ID gives a meaning.
func awkwardNames() []string {
	names := []string{""}
	for i := 0; len(names[i]) < 5; i++ {
		for _, char := range "a_:~" {
			names = append(names, names[i]+string(char))
		}
	}
	return names[1:]
}

func TestEveryNameComesBackFromAnInventoryThatFluxCanRead(t *testing.T) {
	for _, kind := range []schema.GroupVersionKind{clusterRole, certificatesv1.SchemeGroupVersion.WithKind("CertificateSigningRequest")} {
		var refs []Ref
		for _, name := range awkwardNames() {
			refs = append(refs, Ref{GVK: kind, Name: name})
		}
		stored := Inventory{}.With(refs...).Entries()
		parsed, err := ParseInventory(stored)
		require.NoError(t, err)
		require.Len(t, parsed, len(refs))
		for _, ref := range refs {
			require.Equal(t, ref, parsed[ref.ID()])
			_, err := object.ParseObjMetadata(ref.ID())
			require.NoError(t, err)
		}
	}
}

func TestWhatFluxStoredLeadsToItsObject(t *testing.T) {
	for _, name := range []string{"a", "a_b", "a:b", "a:_b", "a_:b", "a__b", "a___b", "system:a__b:c"} {
		ref := Ref{GVK: clusterRole, Name: name}
		stored := object.ObjMetadata{Name: name, GroupKind: clusterRole.GroupKind()}.String()
		listed, err := parseEntry(InventoryEntry{stored, "v1"})
		require.NoError(t, err)
		assert.Equal(t, stored, listed.ID())
		assert.Contains(t, append(listed.Namesakes(), listed), ref)
	}
	assert.Empty(t, Ref{GVK: clusterRole, Name: "a__b"}.Namesakes(), "its own ID leaves no doubt")
	assert.False(t, NewRefSet([]Ref{{GVK: clusterRole, Name: "a:b"}}).Has(Ref{GVK: clusterRole, Name: "a__b"}))
}
