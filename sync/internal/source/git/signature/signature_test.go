package signature_test

import (
	"os"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/git/signature"
)

func file(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	return string(content)
}

func check(t *testing.T, keys map[string][]byte, kind plumbing.ObjectType, raw string) (string, error) {
	t.Helper()
	trusted, err := signature.ParseKeys(keys)
	require.NoError(t, err)
	var encoded plumbing.MemoryObject
	encoded.SetType(kind)
	_, err = encoded.Write([]byte(raw))
	require.NoError(t, err)
	if kind == plumbing.TagObject {
		var tag object.Tag
		require.NoError(t, tag.Decode(&encoded))
		return trusted.Tag(&tag)
	}
	var commit object.Commit
	require.NoError(t, commit.Decode(&encoded))
	return trusted.Commit(&commit)
}

func TestOnlyAnUnchangedObjectWithATrustedKeyPasses(t *testing.T) {
	keyFiles := map[string]string{"pgp": "key.asc", "ssh": "key.sshpub"}
	for scheme, other := range map[string]string{"pgp": "ssh", "ssh": "pgp"} {
		for _, kind := range []plumbing.ObjectType{plumbing.CommitObject, plumbing.TagObject} {
			raw, key := file(t, scheme+"."+kind.String()), file(t, keyFiles[scheme])
			for _, saved := range []string{key, "\ufeff" + strings.ReplaceAll(key, "\n", "\r\n")} {
				signer, err := check(t, map[string][]byte{keyFiles[scheme]: []byte(saved)}, kind, raw)
				assert.NoError(t, err, "%s %s", scheme, kind)
				assert.NotEmpty(t, signer)
			}
			_, err := check(t, map[string][]byte{keyFiles[scheme]: []byte(key)}, kind, strings.Replace(raw, "Lockstep tests", "Somebody else", 1))
			assert.Error(t, err, "a changed %s %s", scheme, kind)
			_, err = check(t, map[string][]byte{keyFiles[other]: []byte(file(t, keyFiles[other]))}, kind, raw)
			assert.Error(t, err, "an untrusted %s %s", scheme, kind)
		}
	}
}

func TestWhatIsNoKeyIsNamedAndNotQuoted(t *testing.T) {
	for _, name := range []string{"a.asc", "a.sshpub"} {
		_, err := signature.ParseKeys(map[string][]byte{name: []byte("hunter2")})
		require.ErrorContains(t, err, name)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
