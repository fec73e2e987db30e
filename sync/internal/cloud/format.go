package cloud

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/config"
	"github.com/getsops/sops/v3/stores/dotenv"
	"github.com/getsops/sops/v3/stores/ini"
	jsonstore "github.com/getsops/sops/v3/stores/json"
	yamlstore "github.com/getsops/sops/v3/stores/yaml"
	"go.yaml.in/yaml/v3"
)

// SOPS's parsers run where the keys are, and so in no child process. They set no bounds.
const (
	maxFileSize = 3 << 20
	maxNodes    = 50_000
	maxDepth    = 100
)

var (
	dotenvMAC = regexp.MustCompile(`(?m)^sops_mac=ENC\[`)
	iniMAC    = regexp.MustCompile(`(?ms)^\[sops\]$.*^mac *= *ENC\[`)

	errTooLarge = fmt.Errorf("it is encrypted and has more than %d keys and values, or nests them more than %d deep", maxNodes, maxDepth)
)

// storeFor tells a file's format from its content, since any name is allowed. It returns nil for
// a file that has no "sops" section.
func storeFor(text []byte) (sops.Store, error) {
	stores := config.NewStoresConfig()
	var store sops.Store
	var found shape
	switch {
	case len(text) > maxFileSize:
		return nil, errors.New("it is encrypted and has more than 3Mi, which no cluster accepts")
	case dotenvMAC.Match(text):
		store, found = dotenv.NewStore(&stores.Dotenv), shapeOfLines(text)
	case iniMAC.Match(text):
		store, found = ini.NewStore(&stores.INI), shapeOfLines(text)
	case json.Valid(text):
		store, found = jsonstore.NewStore(&stores.JSON), shapeOfJSON(text)
	default:
		store, found = yamlstore.NewStore(&stores.YAML), shapeOfYAML(text)
	}
	switch {
	case !found.isEncrypted:
		return nil, nil
	case found.hasAlias:
		return nil, errors.New("it is encrypted and has a YAML alias, which sops never writes")
	case found.nodes > maxNodes || found.depth > maxDepth:
		return nil, errTooLarge
	default:
		return store, nil
	}
}

// shape is what is known of a file before SOPS reads it.
type shape struct {
	isEncrypted, hasAlias bool
	nodes, depth          int
}

func shapeOfLines(text []byte) shape {
	return shape{isEncrypted: true, nodes: 2 * bytes.Count(text, []byte("\n"))}
}

func shapeOfJSON(text []byte) (s shape) {
	var top struct {
		SOPS struct{ MAC string }
	}
	s.isEncrypted = json.Unmarshal(text, &top) == nil && top.SOPS.MAC != ""
	for decoder, depth := json.NewDecoder(bytes.NewReader(text)), 0; ; {
		switch token, err := decoder.Token(); {
		case err != nil:
			return s
		case token == json.Delim('}'), token == json.Delim(']'):
			depth--
			continue
		case token == json.Delim('{'), token == json.Delim('['):
			depth++
		}
		s.nodes, s.depth = s.nodes+1, max(s.depth, depth)
	}
}

func shapeOfYAML(text []byte) (s shape) {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return s
		} else if err != nil {
			return shape{}
		}
		for _, root := range document.Content {
			s.isEncrypted = s.isEncrypted || yamlField(yamlField(root, "sops"), "mac").Value != ""
			s.add(root, 0)
		}
	}
}

func (s *shape) add(node *yaml.Node, depth int) {
	s.nodes, s.depth, s.hasAlias = s.nodes+1, max(s.depth, depth), s.hasAlias || node.Kind == yaml.AliasNode
	for _, child := range node.Content {
		s.add(child, depth+1)
	}
}

// yamlField returns an empty node for a key that is missing.
func yamlField(node *yaml.Node, key string) *yaml.Node {
	for i := 0; node.Kind == yaml.MappingNode && i+1 < len(node.Content); i += 2 {
		if node.Content[i].Value == key {
			return node.Content[i+1]
		}
	}
	return &yaml.Node{}
}
