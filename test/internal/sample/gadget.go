package sample

import (
	"fmt"
	"strings"
)

// GadgetCRD defines a kind whose spec has a size, a template with labels, and an object
// without properties. More are further integer fields of the spec.
func GadgetCRD(group string, more ...string) string {
	var manifest strings.Builder
	fmt.Fprintf(&manifest, `---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gadgets.%[1]s
spec:
  group: %[1]s
  scope: Namespaced
  names: {kind: Gadget, plural: gadgets}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                bare: {type: object}
                template: {type: object, properties: {metadata: {type: object, properties: {labels: {type: object, additionalProperties: {type: string}}}}}}
`, group)
	for _, name := range append(more, "size") {
		fmt.Fprintf(&manifest, "                %s: {type: integer}\n", name)
	}
	return manifest.String()
}

// Gadget is an object of the kind that GadgetCRD defines, with some fields of spec.
func Gadget(group, name, spec string) string {
	return fmt.Sprintf("---\napiVersion: %s/v1\nkind: Gadget\nmetadata:\n  name: %s\nspec: {%s}\n", group, name, spec)
}
