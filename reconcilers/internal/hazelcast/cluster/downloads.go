package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/config"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/hazelcast/download"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

const downloadPrefix = "download-"

// A remoteFile is an entry of remoteURLs. Each pod gets it for itself, with the curl of the
// members' image and under the pod's own NetworkPolicies. The URL may hold credentials, so
// it is in the cluster's Secret and not in the pod's spec.
type remoteFile struct {
	url  *url.URL
	path string
}

// remoteFilesOf stalls at the first entry that is unusable, and never quotes one.
func remoteFilesOf(spec *v1alpha1.HazelcastSpec) ([]remoteFile, error) {
	var files []remoteFile
	for _, source := range jarSourcesOf(spec) {
		for i, text := range source.RemoteURLs {
			file, err := source.remoteFile(text)
			if err == nil && slices.ContainsFunc(files, func(other remoteFile) bool { return other.path == file.path }) {
				err = errors.New("an earlier URL has the same file name")
			}
			if err != nil {
				return nil, lifecycle.Stall(reasonInvalidInput, "spec.%s.remoteURLs[%d]: %v", source.field, i, err)
			}
			files = append(files, file)
		}
	}
	return files, nil
}

func (s jarSource) remoteFile(text string) (remoteFile, error) {
	address, err := download.ParseURL(text)
	if err != nil {
		return remoteFile{}, err
	}
	_, name := path.Split(address.Path)
	if name == "" || name == "." || name == ".." {
		return remoteFile{}, errors.New("its path does not end in a file name")
	}
	return remoteFile{address, path.Join(s.urlFolder, name)}, nil
}

// name is that of the init container and of the key in the Secret. It changes with the URL,
// which rolls the members, but not with the user and password alone.
func (f remoteFile) name() string {
	anonymous := *f.url
	anonymous.User = nil
	return downloadPrefix + checksum([]byte(anonymous.String()), []byte(f.path))
}

// storeDownloads adds to the Secret's data a file of options for each run of curl.
func storeDownloads(spec *v1alpha1.HazelcastSpec, data map[string][]byte) error {
	files, err := remoteFilesOf(spec)
	// A parsed URL has no line break.
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	for _, file := range files {
		data[file.name()] = fmt.Appendf(nil, "url = \"%s\"\n", escape.Replace(file.url.String()))
	}
	return err
}

// downloaders returns the init containers that go before a member's container.
func downloaders(spec *v1alpha1.HazelcastSpec, member corev1.Container) []corev1.Container {
	files, _ := remoteFilesOf(spec) // An error has ended the pass at storeDownloads.
	var containers []corev1.Container
	for _, file := range files {
		containers = append(containers, corev1.Container{
			Name: file.name(), Image: member.Image, ImagePullPolicy: member.ImagePullPolicy,
			Env:       spec.Env, // It may name a proxy.
			Resources: member.Resources, SecurityContext: member.SecurityContext,
			VolumeMounts: slices.DeleteFunc(slices.Clone(member.VolumeMounts), func(m corev1.VolumeMount) bool {
				return m.MountPath != config.Folder && m.MountPath != path.Dir(file.path)
			}),
			Command: []string{
				"curl", "--disable", "--config", path.Join(config.Folder, file.name()),
				"--silent", "--show-error", "--fail", "--globoff", "--location", "--proto-redir", "=https," + file.url.Scheme,
				"--max-filesize", strconv.Itoa(download.MaxSize), "--max-time", fmt.Sprint(download.Timeout.Seconds()),
				"--output", strings.ReplaceAll(file.path, "$", "$$"), // The kubelet would expand $(NAME).
			},
		})
	}
	return containers
}

// curlFailures has curl's exit codes.
var curlFailures = map[int32]string{
	6: "the host was not found", 7: "the server cannot be reached", 22: "the server answered with an error", 28: "it took too long",
	60: "the server's certificate is not trusted", 63: fmt.Sprintf("the file is larger than %d MiB", download.MaxSize>>20),
}

// whyNotDownloaded is whyNotServing for a pod that is still at its remoteURLs.
func (m memberPod) whyNotDownloaded() (reason, message string) {
	for _, status := range m.pod.Status.InitContainerStatuses {
		i := slices.IndexFunc(m.pod.Spec.InitContainers, func(c corev1.Container) bool { return c.Name == status.Name && len(c.Command) > 0 })
		ended := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated)
		if i < 0 || !strings.HasPrefix(status.Name, downloadPrefix) || ended != nil && ended.ExitCode == 0 {
			continue
		}
		command := m.pod.Spec.InitContainers[i].Command
		file := path.Base(command[len(command)-1])
		switch waiting := status.State.Waiting; {
		case ended != nil && status.RestartCount > 0:
			// The reason stays the same during each further try.
			return "CrashLoopBackOff", fmt.Sprintf("it cannot download %s: %s (exit code %d); see the log of its container %s",
				file, cmp.Or(curlFailures[ended.ExitCode], "curl failed"), ended.ExitCode, status.Name)
		case waiting != nil && slices.Contains(fatalWaitingReasons, waiting.Reason):
			return waiting.Reason, waiting.Message
		default:
			return "Downloading", "it is downloading " + file
		}
	}
	return "", ""
}
