package sops

import (
	"bytes"
	"encoding/json"
	"errors"
	"path"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

var (
	dotenvMAC = regexp.MustCompile(`(?m)^sops_mac=ENC\[`)
	iniMAC    = regexp.MustCompile(`(?m)^\[sops\]\r?$`)
)

// maxSize bounds the parser, which runs where the keys are, and so in no child process.
const maxSize = 3 << 20

// Decrypt returns a file as `sops --decrypt` prints it, byte for byte: a generated
// Secret's name has the hash of that. A file in the clear is returned as it is.
func (k *Keyring) Decrypt(name string, content []byte) ([]byte, error) {
	switch {
	case !bytes.Contains(content, []byte("ENC[AES256_GCM,")):
		return content, nil
	case len(content) > maxSize:
		return nil, errors.New("it is encrypted and has more than 3Mi, which no cluster accepts")
	case dotenvMAC.Match(content):
		return k.dotenv(string(content))
	case iniMAC.Match(content):
		return nil, errors.New("encrypted INI files are not supported")
	}
	roots, m := documents(content)
	if roots == nil {
		return content, nil
	}
	o, err := k.open(m)
	if err != nil {
		return nil, err
	}
	for _, root := range roots {
		if err := o.tree(root, nil); err != nil {
			return nil, err
		}
	}

	first := roots[0].Content[0]
	switch isJSON := json.Valid(content); {
	case isJSON && path.Ext(name) != ".json" && len(first.Content) == 2 && first.Content[0].Value == "data":
		// A file of no known format is wrapped like this.
		return []byte(first.Content[1].Value), nil
	case isJSON:
		var compact, indented bytes.Buffer
		asJSON(&compact, first)
		err := json.Indent(&indented, compact.Bytes(), "", "\t")
		return append(indented.Bytes(), '\n'), err
	default:
		return asYAML(roots)
	}
}

func asYAML(roots []*yaml.Node) ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	for _, root := range roots {
		if encoder.Encode(root) != nil {
			return nil, errors.New("what was decrypted cannot be written as YAML")
		}
	}
	err := encoder.Close()
	return out.Bytes(), err
}

// dotenv has its "sops" section flattened into keys such as sops_age__list_0__map_enc.
func (k *Keyring) dotenv(content string) ([]byte, error) {
	var m metadata
	var lines []string
	for line := range strings.Lines(strings.TrimPrefix(content, "\ufeff")) {
		line = strings.TrimRight(line, "\r\n")
		switch key, value, _ := strings.Cut(line, "="); {
		case !strings.HasPrefix(key, "sops_") && line != "":
			lines = append(lines, line)
		case strings.Contains(key, "key_groups__list_1"):
			return nil, errNoKey
		case strings.HasSuffix(key, "_enc"):
			// Each sort of key passes over the other's envelopes.
			e := envelope{strings.ReplaceAll(value, `\n`, "\n")}
			m.Age, m.PGP = append(m.Age, e), append(m.PGP, e)
		}
	}
	o, err := k.open(m)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	for _, line := range lines {
		if strings.HasPrefix(line, "#") {
			out.WriteString(o.comments(line, nil) + "\n")
			continue
		}
		key, value, _ := strings.Cut(line, "=")
		plain, _, err := o.value(value, []string{key})
		if err != nil {
			return nil, err
		}
		out.WriteString(key + "=" + strings.ReplaceAll(plain, "\n", `\n`) + "\n")
	}
	return out.Bytes(), nil
}
