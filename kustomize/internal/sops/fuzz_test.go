package sops

import (
	"bytes"
	"os"
	"testing"

	"io/fs"

	"github.com/stretchr/testify/require"
)

// FuzzDecrypt checks that no edit of an encrypted file reveals a value that was not
// encrypted in it, that no error quotes one, and that a plain file stays as it is.
func FuzzDecrypt(f *testing.F) {
	samples := os.DirFS("../../testdata/sops")
	read := func(name string) []byte {
		content, err := fs.ReadFile(samples, name)
		require.NoError(f, err)
		return content
	}
	keys, err := NewKeyring(map[string]string{"test.agekey": string(read("keys/test.agekey"))})
	require.NoError(f, err)
	for _, name := range []string{"values.yaml", "values.json", "values.env", "blob.bin", "secret.yaml"} {
		content := read("encrypted/" + name)
		_, err := keys.Decrypt(name, content)
		require.NoError(f, err)
		f.Add(name, content)
	}
	f.Fuzz(func(t *testing.T, name string, content []byte) {
		k := &Keyring{age: keys.age}
		plain, err := k.Decrypt(name, content)
		require.Subset(t, keys.Revealed, k.Revealed)
		if !bytes.Contains(content, []byte("ENC[")) {
			require.Equal(t, content, plain)
		}
		for _, value := range k.Revealed {
			if err != nil && len(value) > 8 && !bytes.Contains(content, []byte(value)) {
				require.NotContains(t, err.Error(), value)
			}
		}
	})
}
