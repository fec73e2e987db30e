// Command crdpatch adds creationTimestamp to the embedded metadata in a CRD, which controller-gen
// leaves out. Many tools write it as null into a pod template, and the API server would refuse that.
package main

import (
	"fmt"
	"os"

	"sigs.k8s.io/yaml"
)

func main() {
	for _, path := range os.Args[1:] {
		if err := patch(path); err != nil {
			fmt.Fprintf(os.Stderr, "crdpatch: %s: %v\n", path, err)
			os.Exit(1)
		}
	}
}

func patch(path string) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var crd map[string]any
	if err := yaml.Unmarshal(content, &crd); err != nil {
		return err
	}
	addTimestamps(crd)
	if content, err = yaml.Marshal(crd); err != nil {
		return err
	}
	return os.WriteFile(path, append([]byte("---\n"), content...), 0o644)
}

// addTimestamps passes over the object's own metadata, whose schema has no properties.
func addTimestamps(value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			addTimestamps(item)
		}
	case map[string]any:
		metadata, _ := value["metadata"].(map[string]any)
		if properties, ok := metadata["properties"].(map[string]any); ok {
			properties["creationTimestamp"] = map[string]any{"type": "string", "format": "date-time", "nullable": true}
		}
		for _, item := range value {
			addTimestamps(item)
		}
	}
}
