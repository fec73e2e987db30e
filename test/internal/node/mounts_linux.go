package node

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

func newNamespaces() (*syscall.SysProcAttr, error) {
	if os.Geteuid() != 0 {
		return nil, errors.New("a node with real pods needs root")
	}
	return &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC,
	}, nil
}

// wantedByKubelet are kernel settings that the kubelet overwrites if they
// differ. It is shown plain files instead.
var wantedByKubelet = map[string]string{
	"kernel/panic":         "10",
	"kernel/panic_on_oops": "1",
	"vm/overcommit_memory": "1",
}

// protectHost keeps what runs in this mount namespace from changing the
// machine's folders, cgroups and kernel settings.
func protectHost() error {
	// Private first, so that the sharing which the kubelet needs stays in here.
	for _, propagation := range []uintptr{syscall.MS_PRIVATE, syscall.MS_SHARED} {
		if err := mount("", "/", "", syscall.MS_REC|propagation); err != nil {
			return err
		}
	}
	return errors.Join(
		syscall.Sethostname([]byte(Name)),
		mount("proc", "/proc", "proc", 0),
		mount("tmpfs", "/run", "tmpfs", 0),
		mount("tmpfs", "/var/log", "tmpfs", 0),
		overlayVarLib(),
		freezeKernelSettings(),
		freezeCgroups(),
	)
}

// overlayVarLib takes the folders that the kubelet and the network plugins make
// under fixed names, and leaves what is there visible.
func overlayVarLib() error {
	const upper, work = "/run/var-lib/upper", "/run/var-lib/work"
	if err := errors.Join(os.MkdirAll(upper, 0o755), os.MkdirAll(work, 0o755)); err != nil {
		return err
	}
	if err := syscall.Mount("overlay", "/var/lib", "overlay", 0, "lowerdir=/var/lib,upperdir="+upper+",workdir="+work); err != nil {
		return fmt.Errorf("mounting /var/lib: %w", err)
	}
	return nil
}

func freezeKernelSettings() error {
	for _, folder := range []string{"/proc/sys/vm", "/proc/sys/kernel"} {
		if err := errors.Join(mount(folder, folder, "", syscall.MS_BIND), readOnly(folder)); err != nil {
			return err
		}
	}
	for setting, value := range wantedByKubelet {
		file := filepath.Join("/run", filepath.Base(setting))
		if err := os.WriteFile(file, []byte(value+"\n"), 0o644); err != nil {
			return err
		}
		if err := mount(file, "/proc/sys/"+setting, "", syscall.MS_BIND); err != nil {
			return err
		}
	}
	return nil
}

func freezeCgroups() error {
	table, err := os.ReadFile("/proc/self/mounts")
	if err != nil {
		return err
	}
	var errs []error
	for line := range strings.Lines(string(table)) {
		switch fields := strings.Fields(line); {
		case fields[1] == "/sys/fs/cgroup/unified":
			errs = append(errs, syscall.Unmount(fields[1], syscall.MNT_DETACH)) // crun refuses a hybrid system.
		case fields[2] == "cgroup", fields[2] == "cgroup2":
			errs = append(errs, readOnly(fields[1]))
		}
	}
	return errors.Join(errs...)
}

// readOnly changes this mount alone. Without MS_BIND it would change the file
// system, for the whole machine.
func readOnly(target string) error {
	return mount("", target, "", syscall.MS_BIND|syscall.MS_REMOUNT|syscall.MS_RDONLY)
}

// mountMemory puts a folder into memory, where containerd can stack overlays
// whatever the disk is, and returns what undoes that with all mounts beneath.
func mountMemory(dir string) (unmount func() error, err error) {
	return func() error { return syscall.Unmount(dir, syscall.MNT_DETACH) }, mount("tmpfs", dir, "tmpfs", 0)
}

func mount(source, target, kind string, flags uintptr) error {
	if err := syscall.Mount(source, target, kind, flags, ""); err != nil {
		return fmt.Errorf("mounting %s: %w", target, err)
	}
	return nil
}
