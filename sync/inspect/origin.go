package inspect

import (
	"github.com/fluxcd/pkg/apis/meta"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// OriginCommit returns the commit that an OCI artifact says it was made from, or "".
func OriginCommit(artifact *meta.Artifact) string {
	return snapshot.OriginCommit(artifact.Metadata[snapshot.OriginRevisionKey])
}
