package install

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// fixedArgs are in every Deployment, before a Workload's RunFlags.
var fixedArgs = []string{"--enable-leader-election", "--storage-path=/data"}

// Live returns the workload that a namespace has, or nil.
func Live(ctx context.Context, c client.Reader, namespace string) (*Workload, error) {
	var d appsv1.Deployment
	if err := c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: Name}, &d); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	installation, ok := InstallationOf(&d)
	if !ok {
		return nil, nil
	}
	args := installation.Args
	for _, fixed := range fixedArgs {
		if i := slices.Index(args, fixed); i >= 0 {
			args = slices.Delete(args, i, i+1)
		}
	}
	return &Workload{Namespace: namespace, Image: installation.Image, RunFlags: args}, nil
}

// An Upgrade is what somebody asks to change in a workload.
type Upgrade struct {
	// Image is empty to keep it.
	Image string
	// RunFlags replace all flags of the same names.
	RunFlags []string
	// Drop names flags to remove.
	Drop []string
	// Known are the flags of `lockstep run`.
	Known *pflag.FlagSet
}

// Of returns the upgraded workload, and a line for each thing that changes or is kept.
func (u Upgrade) Of(live Workload) (next Workload, report []string) {
	next = Workload{Namespace: live.Namespace, Image: live.Image}
	if u.Image == "" || u.Image == live.Image {
		report = append(report, "Keeping the image "+live.Image)
	} else {
		next.Image = u.Image
		report = append(report, fmt.Sprintf("Changing the image from %s to %s", live.Image, u.Image))
	}

	// Flags stay in their order, since any change to the arguments restarts the pod.
	given := u.group(u.RunFlags)
	var kept []string
	for _, old := range u.group(live.RunFlags) {
		i := slices.IndexFunc(given, func(s setting) bool { return s.name == old.name })
		current := old
		if i >= 0 {
			current = given[i]
			given = slices.Delete(given, i, i+1)
		} else if slices.Contains(u.Drop, old.name) {
			report = append(report, "Dropping "+old.String())
			continue
		}
		if next.RunFlags = append(next.RunFlags, current.args...); slices.Equal(current.args, old.args) {
			kept = append(kept, old.String())
		} else {
			report = append(report, fmt.Sprintf("Changing %s to %s", old, current))
		}
	}
	for _, added := range given {
		next.RunFlags = append(next.RunFlags, added.args...)
		report = append(report, "Adding "+added.String())
	}
	if len(kept) > 0 {
		report = append(report, "Keeping "+strings.Join(kept, " "))
	}
	return next, report
}

// A setting is all the arguments for one flag, which may be repeated or have its value apart.
type setting struct {
	name string
	args []string
}

func (s setting) String() string { return strings.Join(s.args, " ") }

func (u Upgrade) group(args []string) (settings []setting) {
	for len(args) > 0 {
		name, length := u.next(args)
		i := slices.IndexFunc(settings, func(s setting) bool { return s.name == name })
		if i < 0 {
			i, settings = len(settings), append(settings, setting{name: name})
		}
		settings[i].args, args = append(settings[i].args, args[:length]...), args[length:]
	}
	return settings
}

// next returns the long name of the first flag, and how many arguments it takes up.
func (u Upgrade) next(args []string) (name string, length int) {
	name, _, hasValue := strings.Cut(strings.TrimLeft(args[0], "-"), "=")
	flag := u.Known.Lookup(name)
	if !strings.HasPrefix(args[0], "--") && name != "" {
		flag, hasValue = u.Known.ShorthandLookup(name[:1]), hasValue || len(name) > 1
	}
	// A flag that is unknown may be of another release.
	takesValue := len(args) > 1 && !strings.HasPrefix(args[1], "-")
	if flag != nil {
		name, takesValue = flag.Name, len(args) > 1 && flag.NoOptDefVal == ""
	}
	if takesValue && !hasValue {
		return name, 2
	}
	return name, 1
}
