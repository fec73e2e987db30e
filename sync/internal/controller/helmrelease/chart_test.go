package helmrelease

import (
	"strings"
	"testing"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAnArtifactsDigestGoesIntoItsChartsVersion(t *testing.T) {
	const digest = "sha256:0123456789abcdef"
	for name, c := range map[string]struct {
		version, revision        string
		features                 Features
		want, ociDigest, refusal string
	}{
		"a version as the tag":      {version: "1.2.3", revision: "1.2.3@" + digest, want: "1.2.3+0123456789ab", ociDigest: digest},
		"a v, and earlier metadata": {version: "v1.2.3+old", revision: "1.2.3_old@" + digest, want: "1.2.3+0123456789ab", ociDigest: digest},
		"any other tag":             {version: "1.2.3", revision: "latest@" + digest, want: "1.2.3+0123456789ab", ociDigest: "latest@" + digest},
		"no tag":                    {version: "1.2.3", revision: digest, want: "1.2.3+0123456789ab", ociDigest: digest},
		"turned off":                {version: "1.2.3", revision: digest, features: Features{DisableChartDigestTracking: true}, want: "1.2.3", ociDigest: digest},
		"another version's tag":     {version: "1.2.3", revision: "1.2.4@" + digest, refusal: "tag 1.2.4 differs"},
	} {
		t.Run(name, func(t *testing.T) {
			got := &chart{version: c.version}
			if err := got.trackDigest(c.revision, c.features); c.refusal != "" {
				assert.ErrorContains(t, err, c.refusal)
			} else if assert.NoError(t, err) {
				assert.Equal(t, []string{c.want, c.ociDigest}, []string{got.version, got.ociDigest})
			}
		})
	}
}

func TestALongReleaseNameIsShortened(t *testing.T) {
	named := func(name string) string {
		return identityOf(&helmv2.HelmRelease{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: helmv2.HelmReleaseSpec{TargetNamespace: "shop"}}).Name
	}
	assert.Equal(t, "shop-web", named("web"))
	long := strings.Repeat("a", 60)
	assert.Regexp(t, "^shop-a{35}-[0-9a-f]{12}$", named(long))
	assert.NotEqual(t, named(long), named(long+"b"))
}
