package app

import (
	"slices"
	"strings"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
	"github.com/fluxcd/pkg/apis/meta"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
)

// Unsupported names the fields in use that Lockstep does not implement. Going on
// without them could apply ciphertext, or apply to the wrong cluster.
func Unsupported(ks *kustomizev1.Kustomization) string {
	spec := ks.Spec
	hasReadyExpr := func(d meta.DependencyReference) bool { return d.ReadyExpr != "" }
	var fields []string
	for field, used := range map[string]bool{
		"spec.sourceRef.kind " + spec.SourceRef.Kind: spec.SourceRef.Kind != sourcev1.GitRepositoryKind,
		"spec.decryption":            spec.Decryption != nil,
		"spec.kubeConfig":            spec.KubeConfig != nil,
		"spec.force":                 spec.Force,
		"spec.ignore":                len(spec.Ignore) > 0,
		"spec.healthCheckExprs":      len(spec.HealthCheckExprs) > 0,
		"spec.dependsOn[].readyExpr": slices.ContainsFunc(spec.DependsOn, hasReadyExpr),
	} {
		if used {
			fields = append(fields, field)
		}
	}
	if len(fields) == 0 {
		return ""
	}
	slices.Sort(fields)
	return "Lockstep does not support " + strings.Join(fields, ", ")
}
