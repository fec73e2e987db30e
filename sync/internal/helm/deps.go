// Package helm fits Helm's SDK to Lockstep's clients and watches.
package helm

import (
	_ "github.com/fluxcd/pkg/chartutil"
	_ "helm.sh/helm/v4/pkg/action"
	_ "helm.sh/helm/v4/pkg/kube/fake"
	_ "helm.sh/helm/v4/pkg/repo/v1"
)
