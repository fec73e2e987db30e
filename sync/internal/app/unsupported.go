package app

import (
	"slices"
	"strings"

	kustomizev1 "github.com/fluxcd/kustomize-controller/api/v1"
)

// Unsupported is the message for an app that has UnsupportedFields, or "".
func Unsupported(ks *kustomizev1.Kustomization) string {
	if fields := UnsupportedFields(ks); fields != "" {
		return "Lockstep does not support " + fields
	}
	return ""
}

// UnsupportedFields names the fields in use that Lockstep does not implement. Going on
// without them could apply ciphertext, or apply to the wrong cluster.
func UnsupportedFields(ks *kustomizev1.Kustomization) string {
	spec := ks.Spec
	var fields []string
	for field, used := range map[string]bool{
		"spec.decryption without secretRef":  spec.Decryption != nil && spec.Decryption.SecretRef == nil,
		"spec.decryption.serviceAccountName": spec.Decryption != nil && spec.Decryption.ServiceAccountName != "",
		"spec.kubeConfig.configMapRef":       spec.KubeConfig != nil && spec.KubeConfig.ConfigMapRef != nil,
	} {
		if used {
			fields = append(fields, field)
		}
	}
	slices.Sort(fields)
	return strings.Join(fields, ", ")
}
