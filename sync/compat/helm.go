package compat

import (
	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	sourcev1 "github.com/fluxcd/source-controller/api/v1"
)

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

func unsupportedOCIRepository(source *sourcev1.OCIRepository) string {
	if source.Spec.Verify == nil {
		return ""
	}
	return unsupportedVerification(source.Spec.Verify.Provider, source.Spec.Verify.SecretRef != nil)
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
