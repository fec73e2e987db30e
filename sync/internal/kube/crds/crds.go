// Package crds embeds the definitions of Lockstep's own kinds, and of the Flux
// kinds that it serves.
package crds

import "embed"

// The source module also holds kinds that Lockstep does not serve, and the second
// line removes them.
//go:generate controller-gen crd paths=github.com/fluxcd/source-controller/api/v1 paths=github.com/fluxcd/kustomize-controller/api/v1 paths=github.com/fluxcd/notification-controller/api/v1beta3 paths=github.com/fluxcd/notification-controller/api/v1 paths=github.com/fluxcd/helm-controller/api/v2 paths=github.com/fluxcd/source-watcher/api/v2/v1beta1 output:crd:dir=.
//go:generate sh -c "ls *.yaml | grep -vE '_(gitrepositories|ocirepositories|helmrepositories|helmcharts|externalartifacts|artifactgenerators|kustomizations|helmreleases|providers|alerts|receivers)\\.' | xargs rm"
//go:generate controller-gen object crd paths=../../../api/... output:crd:dir=.

// Files holds one definition a file.
//
//go:embed *.yaml
var Files embed.FS
