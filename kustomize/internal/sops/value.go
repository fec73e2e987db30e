package sops

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/base64"
	"fmt"
	"regexp"
	"strings"
)

const commentType = "comment"

var encrypted = regexp.MustCompile(`^ENC\[AES256_GCM,data:(.*),iv:(.+),tag:(.+),type:(\w+)\]$`)

// fileDecrypter is a file whose data key is known.
type fileDecrypter struct {
	*Keyring

	key []byte
}

// value decrypts one value and tells its type. One in the clear has no type.
func (o *fileDecrypter) value(text string, path []string) (plain, valueType string, err error) {
	parts := encrypted.FindStringSubmatch(text)
	if parts == nil {
		return text, "", nil
	}
	damaged := fmt.Errorf("the value of %s cannot be decrypted: it was edited, or moved from another key", strings.Join(path, "."))
	var decoded [3][]byte
	for i := range decoded {
		if decoded[i], err = base64.StdEncoding.DecodeString(parts[i+1]); err != nil {
			return "", "", damaged
		}
	}
	data, iv, tag := decoded[0], decoded[1], decoded[2]
	block, err := aes.NewCipher(o.key)
	if err != nil {
		return "", "", err
	}
	gcm, err := cipher.NewGCMWithNonceSize(block, len(iv))
	if err != nil {
		return "", "", damaged
	}
	opened, err := gcm.Open(nil, iv, append(data, tag...), []byte(strings.Join(path, ":")+":"))
	if err != nil {
		return "", "", damaged
	}
	return string(opened), parts[4], nil
}

// comments decrypts lines that start with "#". One that will not stays as it is.
func (o *fileDecrypter) comments(text string, path []string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if plain, valueType, err := o.value(strings.TrimPrefix(line, "#"), path); err == nil && valueType != "" {
			lines[i] = "#" + plain
		}
	}
	return strings.Join(lines, "\n")
}
