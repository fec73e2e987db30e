package sops

import (
	"bytes"
	"io/fs"
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
)

// FuzzDecrypt checks that no edit of an encrypted file makes an error quote one of its
// values, and that a plain file stays as it is.
func FuzzDecrypt(f *testing.F) {
	samples := os.DirFS("../../testdata/sops")
	read := func(name string) []byte {
		content, err := fs.ReadFile(samples, name)
		require.NoError(f, err)
		return content
	}
	keys, err := NewKeyring(map[string]string{"test.agekey": string(read("keys/test.agekey"))})
	require.NoError(f, err)
	var values [][]byte
	for _, name := range []string{"values.yaml", "values.json", "values.env", "blob.bin", "secret.yaml"} {
		content := read("encrypted/" + name)
		plain, err := keys.Decrypt(name, content)
		require.NoError(f, err)
		values = append(values, regexp.MustCompile(`[\w-]{9,}`).FindAll(plain, -1)...)
		f.Add(name, content)
	}
	f.Fuzz(func(t *testing.T, name string, content []byte) {
		plain, err := keys.Decrypt(name, content)
		if !bytes.Contains(content, []byte("ENC[")) {
			require.Equal(t, content, plain)
		}
		for _, value := range values {
			if err != nil && !bytes.Contains(content, value) {
				require.NotContains(t, err.Error(), string(value))
			}
		}
	})
}
