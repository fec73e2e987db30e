package main

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

var update = flag.Bool("update", false, "rewrite the reference")

const referencePath = "../../docs/reference.md"

// kubernetesFields have one of Kubernetes' own types, which the reference does not spell out.
var kubernetesFields = []string{
	"affinity", "egress", "env", "extraRules", "imagePullSecrets", "ingress", "ingressController", "tolerations", "topologySpreadConstraints",
}

func TestTheReferenceIsCurrent(t *testing.T) {
	var page strings.Builder
	page.WriteString("# Reference\n\nEvery command and flag, and then the fields of Lockstep's own and embedded kinds. For Flux's kinds, and within a field that has one of Kubernetes' types, use `kubectl explain`. `make generate` makes this page from the code.\n")
	for _, cmd := range newRootCommand().Commands() {
		assert.NotEmpty(t, cmd.Example, "%s has no example", cmd.Name())
		describeCommand(&page, cmd)
	}
	definitions, err := manifests(nil)
	require.NoError(t, err)
	for _, definition := range definitions {
		var crd apiextensionsv1.CustomResourceDefinition
		require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(definition.Object, &crd))
		schema := crd.Spec.Versions[0].Schema.OpenAPIV3Schema
		if spec, hasSpec := schema.Properties["spec"]; hasSpec && !strings.HasSuffix(crd.Spec.Group, ".fluxcd.io") {
			title := strings.TrimSpace(fmt.Sprintf("In `%s/%s`. %s", crd.Spec.Group, crd.Spec.Versions[0].Name, cell(schema.Description)))
			fmt.Fprintf(&page, "\n## %s\n\n%s\n\n", crd.Spec.Names.Kind, title)
			if crd.Spec.Names.Kind == "AkkaCluster" {
				page.WriteString("Its `spec` has the fields of a Deployment's, with [other defaults](akka.md#children-and-defaults).\n")
				continue
			}
			page.WriteString("| Field | Type | Default | Meaning |\n|---|---|---|---|\n")
			describeFields(&page, "spec", spec)
		}
	}

	if *update {
		require.NoError(t, os.WriteFile(referencePath, []byte(page.String()), 0o644))
	}
	stored, err := os.ReadFile(referencePath)
	require.NoError(t, err)
	assert.Equal(t, page.String(), string(stored), "run `make generate`")
}

func cell(text string) string {
	return strings.NewReplacer("|", `\|`, "<", "&lt;", "$", `\$`).Replace(strings.Join(strings.Fields(text), " "))
}

func asCode(text string) string {
	if slices.Contains([]string{"", "[]", "false"}, text) {
		return ""
	}
	return "`" + text + "`"
}

// describeCommand gives the limits of a build once, with run.
func describeCommand(page *strings.Builder, cmd *cobra.Command) {
	fmt.Fprintf(page, "\n## lockstep %s\n\n```\nlockstep %s\n\n%s\n\n%s\n```\n\n| Flag | Default | Meaning |\n|---|---|---|\n", cmd.Name(), cmd.Use, cmp.Or(cmd.Long, cmd.Short), cmd.Example)
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		name := "--" + f.Name
		if f.Shorthand != "" {
			name = "-" + f.Shorthand + ", " + name
		}
		if _, usage := pflag.UnquoteUsage(f); cmd.Name() == "run" || !strings.HasPrefix(f.Name, "max-") {
			fmt.Fprintf(page, "| `%s` | %s | %s |\n", name, asCode(f.DefValue), cell(usage))
		}
	})
	if cmd.Name() != "run" && cmd.Flag("max-objects") != nil {
		page.WriteString("| `--max-...` | | the [limits of a build](rendering.md#limits-of-a-build) |\n")
	}
}

func describeFields(page *strings.Builder, prefix string, schema apiextensionsv1.JSONSchemaProps) {
	for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
		field := schema.Properties[name]
		initial := asCode(string(cmp.Or(field.Default, &apiextensionsv1.JSON{}).Raw))
		if slices.Contains(schema.Required, name) {
			initial = "required"
		}
		fmt.Fprintf(page, "| `%s.%s` | %s | %s | %s |\n", prefix, name, typeOf(field), initial, cell(field.Description))
		switch {
		case slices.Contains(kubernetesFields, name), name == "resources" && field.Type == "object":
		case field.Items != nil:
			describeFields(page, prefix+"."+name+"[]", *field.Items.Schema)
		default:
			describeFields(page, prefix+"."+name, field)
		}
	}
}

// typeOf gives the values of an enumeration in place of its type.
func typeOf(field apiextensionsv1.JSONSchemaProps) string {
	var values []string
	for _, value := range field.Enum {
		values = append(values, "`"+cmp.Or(strings.Trim(string(value.Raw), `"`), `""`)+"`")
	}
	return cmp.Or(strings.Join(values, ", "), field.Type, "quantity")
}
