package compat

import (
	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lockstep-gitops/lockstep/sync/internal/controller/helmrelease"
)

// checkRelease names helm-controller first, since that keeps source-controller too.
func checkRelease(obj *unstructured.Unstructured) (Finding, error) {
	finding, err := check(obj, helmrelease.UnsupportedFields, helmController)
	if err != nil || finding.Lack != "" {
		return finding, err
	}
	return check(obj, unsupportedChartTemplate, sourceController)
}

// unsupportedChartTemplate speaks of the HelmChart that a release would get.
func unsupportedChartTemplate(release *helmv2.HelmRelease) string {
	if release.Spec.Chart == nil {
		return ""
	}
	template := release.Spec.Chart.Spec
	chart := sourcev1.HelmChart{Spec: sourcev1.HelmChartSpec{SourceRef: sourcev1.LocalHelmChartSourceReference{Kind: template.SourceRef.Kind}}}
	if verify := template.Verify; verify != nil {
		chart.Spec.Verify = &sourcev1.HelmChartVerification{Provider: verify.Provider, SecretRef: verify.SecretRef}
	}
	if lack := unsupportedHelmChart(&chart); lack != "" {
		return "a chart with " + lack
	}
	return ""
}

func unsupportedHelmChart(chart *sourcev1.HelmChart) string {
	if chart.Spec.SourceRef.Kind == sourcev1.BucketKind {
		return "spec.sourceRef.kind Bucket"
	}
	if verify := chart.Spec.Verify; verify != nil {
		return unsupportedVerification(verify.Provider, verify.SecretRef != nil)
	}
	return ""
}

func unsupportedHelmRepository(source *sourcev1.HelmRepository) string {
	return unsupportedProvider(source.Spec.Provider)
}

func unsupportedOCIRepository(source *sourcev1.OCIRepository) string {
	if lack := unsupportedProvider(source.Spec.Provider); lack != "" || source.Spec.Verify == nil {
		return lack
	}
	return unsupportedVerification(source.Spec.Verify.Provider, source.Spec.Verify.SecretRef != nil)
}

func unsupportedProvider(provider string) string {
	if provider == "" || provider == sourcev1.GenericOCIProvider {
		return ""
	}
	return "spec.provider " + provider
}

func unsupportedVerification(provider string, hasKeys bool) string {
	switch {
	case provider != "" && provider != "cosign":
		return "spec.verify.provider " + provider
	case !hasKeys:
		return "spec.verify without secretRef (keyless)"
	default:
		return ""
	}
}
