package memberhost

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lockstep-gitops/lockstep/test/internal/member"
	"github.com/lockstep-gitops/lockstep/test/internal/process"
)

const (
	mountPath = "/data/hazelcast"
	fileName  = "hazelcast.yaml"
)

func (h *Host) launch(ctx context.Context, pod *corev1.Pod) (*jvm, error) {
	own, all, err := h.addresses(pod.Name)
	if err != nil {
		return nil, err
	}
	dir := h.dir.Join(pod.Name)
	if err := h.mount(ctx, pod.Labels["app.kubernetes.io/instance"], dir, all); err != nil {
		return nil, err
	}

	cmd := exec.CommandContext(context.WithoutCancel(ctx), h.distribution.Java, strings.Fields(member.JavaOptions)...)
	cmd.Dir, cmd.Env = dir, []string{"HZ_PHONE_HOME_ENABLED=false"}
	for _, variable := range pod.Spec.Containers[0].Env {
		if from := variable.ValueFrom; from != nil && from.SecretKeyRef != nil {
			data, err := h.secret(ctx, from.SecretKeyRef.Name)
			if err != nil {
				return nil, err
			}
			variable.Value = string(data[from.SecretKeyRef.Key])
		}
		if cmd.Env = append(cmd.Env, variable.Name+"="+variable.Value); variable.Name == "JAVA_OPTS" {
			cmd.Args = append(cmd.Args, strings.Fields(strings.ReplaceAll(variable.Value, mountPath, dir))...)
		}
	}
	cmd.Args = append(cmd.Args, "-Dhazelcast.socket.bind.any=false", "-Dhazelcast.local.localAddress="+own,
		"-Dhazelcast.wait.seconds.before.join=0",
		"-cp", h.distribution.Classpath(), member.MainClass)
	started, err := process.Start(cmd, dir+".log")
	return &jvm{pod: pod.UID, address: own, process: started, started: time.Now()}, err
}

func (h *Host) secret(ctx context.Context, name string) (map[string][]byte, error) {
	var secret corev1.Secret
	err := h.client.Get(ctx, types.NamespacedName{Namespace: h.namespace, Name: name}, &secret)
	return secret.Data, err
}

func (h *Host) mount(ctx context.Context, secret, dir string, all []string) error {
	files, err := h.secret(ctx, secret)
	if err != nil {
		return err
	}
	if files[fileName], err = onLoopback(bytes.ReplaceAll(files[fileName], []byte(mountPath), []byte(dir)), all); err != nil {
		return err
	}
	errs := []error{os.MkdirAll(dir, 0o700)}
	for name, content := range files {
		errs = append(errs, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	return errors.Join(errs...)
}

// mapping is a part of the member's YAML, whose shape this package leaves alone.
type mapping = map[string]any

// onLoopback turns off every way of finding members but a list.
func onLoopback(file []byte, all []string) ([]byte, error) {
	var root mapping
	if err := yaml.Unmarshal(file, &root); err != nil {
		return nil, err
	}
	network := child(child(root, "hazelcast"), "advanced-network")
	if network == nil {
		return nil, errors.New("the configuration has no advanced-network")
	}
	peers := slices.Clone(all)
	for i := range peers {
		peers[i] += ":5702"
	}
	off := mapping{"enabled": false}
	network["join"] = mapping{"auto-detection": off, "multicast": off, "tcp-ip": mapping{"enabled": true, "member-list": peers, "connection-timeout-seconds": 1}}
	return yaml.Marshal(root)
}

func child(parent mapping, key string) mapping {
	found, _ := parent[key].(mapping)
	return found
}
