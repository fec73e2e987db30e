package config

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
)

func fileWith(t *testing.T, text string, overwrite bool) (file string, ignored []string) {
	t.Helper()
	custom, err := ParseCustom(text, overwrite)
	require.NoError(t, err)
	settings := SettingsOf(&v1alpha1.Hazelcast{Spec: v1alpha1.HazelcastSpec{ClusterName: "dev"}})
	content, ignored := File(settings, &Live{Queues: map[string]Queue{"ours": {MaxSize: 7}}}, custom)
	return string(content), ignored
}

const customYAML = `cluster-name: theirs
queue:
  ours: {max-size: 8}
  own: {max-size: 9}
map:
  m: {metadata-policy: OFF}
`

func TestGeneratedSettingsWinNameByName(t *testing.T) {
	file, ignored := fileWith(t, customYAML, false)
	assert.Equal(t, []string{"cluster-name", "queue.ours"}, ignored)
	for _, want := range []string{"cluster-name: dev", "max-size: 7", "max-size: 9", `metadata-policy: "OFF"`} {
		assert.Contains(t, file, want)
	}
}

func TestCustomSettingsMayOverwriteKeyByKey(t *testing.T) {
	file, ignored := fileWith(t, customYAML, true)
	assert.Empty(t, ignored)
	for _, want := range []string{"cluster-name: theirs", "max-size: 8", "empty-queue-ttl: 0"} {
		assert.Contains(t, file, want)
	}
}

func TestCustomYAMLAsPeopleSaveIt(t *testing.T) {
	want, _ := fileWith(t, customYAML, false)
	for name, text := range map[string]string{
		"with its root":   "hazelcast:\n  " + strings.ReplaceAll(customYAML, "\n", "\n  "),
		"CRLF and a mark": "\ufeff" + strings.ReplaceAll(customYAML, "\n", "\r\n"),
		"as a document":   "---\n" + customYAML,
	} {
		got, _ := fileWith(t, text, false)
		assert.Equal(t, want, got, name)
	}
	for _, text := range []string{"- a list", "a: 1\na: 2", "hazelcast: word", "a: 1\n---\nb: 2"} {
		_, err := ParseCustom(text, false)
		assert.Error(t, err, text)
	}
}

func TestNothingCallsOutByDefault(t *testing.T) {
	file, _ := fileWith(t, "", false)
	assert.Contains(t, file, `hazelcast.phone.home.enabled: "false"`)
	assert.Regexp(t, `auto-detection:\s+enabled: false`, file)
	assert.Regexp(t, `multicast:\s+enabled: false`, file)
}

func TestEndpointsGetTheDefaultPort(t *testing.T) {
	publisher := PublisherOf(v1alpha1.WanReplicationSpec{Endpoints: " a, b:1,\n[::1] ,"})
	assert.Equal(t, "a:5710,b:1,[::1]:5710", publisher.Endpoints)
}
