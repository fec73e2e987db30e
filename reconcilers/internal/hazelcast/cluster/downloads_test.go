package cluster

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
)

func withJobURLs(urls ...string) *v1alpha1.HazelcastSpec {
	return &v1alpha1.HazelcastSpec{Jet: &v1alpha1.Jet{CodeSources: v1alpha1.CodeSources{RemoteURLs: urls}}}
}

func TestAnUnusableURLIsNamedByItsPlace(t *testing.T) {
	for text, want := range map[string]string{
		"ftp://ci:zqxj@host/b.jar":       "it is not a well-formed http or https URL",
		"https://host/b.jar\noutput = x": "it is not a well-formed http or https URL",
		"https://ci:zqxj@host/":          "its path does not end in a file name",
		"https://host/a/%2E%2E":          "its path does not end in a file name",
		"https://other/a.jar?zqxj":       "an earlier URL has the same file name",
	} {
		assert.EqualError(t, storeDownloads(withJobURLs("https://host/a.jar", text), map[string][]byte{}), "spec.jet.remoteURLs[1]: "+want)
	}
}

func TestAURLIsInTheSecretAndNotInThePod(t *testing.T) {
	spec, data := withJobURLs(`https://ci:zqxj@host/$(A).jar?token=zqxj"\`), map[string][]byte{}
	require.NoError(t, storeDownloads(spec, data))
	containers := downloaders(spec, corev1.Container{})
	require.Len(t, containers, 1)
	assert.Equal(t, `url = "https://ci:zqxj@host/$(A).jar?token=zqxj\"\\"`+"\n", string(data[containers[0].Name]))
	assert.NotContains(t, fmt.Sprint(containers), "zqxj")
	assert.Contains(t, containers[0].Command, "/opt/hazelcast/jetJobJars/$$(A).jar")

	assert.Equal(t, containers, downloaders(withJobURLs(`https://ci:other@host/$(A).jar?token=zqxj"\`), corev1.Container{}), "a new password rolls nothing")
	assert.NotEqual(t, containers, downloaders(withJobURLs(`https://ci:zqxj@host/$(A).jar?version=2`), corev1.Container{}))
}

func TestEachConfigMapHasAFolderOfItsOwn(t *testing.T) {
	sources := v1alpha1.CodeSources{ConfigMaps: []string{"a", "b"}, RemoteURLs: []string{"https://host/c.jar"}}
	var d disks
	d.mountJars(&v1alpha1.HazelcastSpec{Jet: &v1alpha1.Jet{CodeSources: sources}, UserCodeDeployment: &v1alpha1.UserCodeDeployment{CodeSources: sources}})
	var folders []string
	for _, mount := range d.mounts {
		folders = append(folders, mount.MountPath)
	}
	const code, jobs = "/opt/hazelcast/userCode", "/opt/hazelcast/jetJobJars"
	assert.Equal(t, []string{code + "/urls", code + "/cm/a", code + "/cm/b", jobs, jobs + "/a", jobs + "/b"}, folders)
	assert.Equal(t, []string{code + "/urls/*", code + "/cm/a/*", code + "/cm/b/*"}, d.classpath)
}
