package report

import (
	"cmp"
	"slices"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
)

// This file is about the records of apps that are coming or going.

// recordAbove returns that of an app's parent or, if that has none, of the nearest app above. One that is about
// to be deleted has none, and shows up again after a restart.
func (as *assessment) recordAbove(o *observation) v1alpha1.App {
	for range as.observed { // A cycle of parents has no more steps.
		if record, exists := as.before[o.parent]; exists {
			return record
		} else if o = as.observed[o.parent]; o == nil {
			break
		}
	}
	return v1alpha1.App{}
}

// keepUnborn goes through the records of apps that the cluster lacks. One that a commit adds, and that
// nothing has created yet, stays for as long as another app, which may be its parent, has a change to apply.
func (as *assessment) keepUnborn() {
	mayBeBorn := as.awaited || slices.ContainsFunc(as.apps, func(a v1alpha1.App) bool { return isOwed(a) && a.State != v1alpha1.Success })
	for _, a := range as.status.Apps {
		switch {
		case as.observed[a.Name] != nil:
		case a.Generation == 0 && mayBeBorn && !a.MustStay, as.mayStayAfterAll(a):
			as.apps = append(as.apps, a)
			as.idle.Insert(a.Name)
		case a.MustStay:
			as.keepDeleted(a)
		case a.State == v1alpha1.Failure && a.IsDeleted && a.AwaitedBy != "":
			a.State, a.Cause = v1alpha1.Success, "" // Its deletion was the change, and has got through after all.
			as.apps = append(as.apps, a)
		case a.State == v1alpha1.Failure:
			supersede(as.status, a) // To remove an app is not to mend it.
		}
	}
}

// keepDeleted fails the change of an app that a person has deleted, which will never be live. The
// record stays until an earlier commit has turned red by it.
func (as *assessment) keepDeleted(a v1alpha1.App) {
	if a.State == v1alpha1.Failure && !a.Affected {
		supersede(as.status, a)
		return
	}
	a.State, a.Cause = v1alpha1.Failure, cmp.Or(a.Cause, "deleted before its change was healthy")
	as.apps = append(as.apps, a)
}

// mayStayAfterAll is true of the record of an app that is about to be deleted, unless for the very commit which
// waits for it. A new parent may yet take the app over, and then that change is still to be judged.
func (as *assessment) mayStayAfterAll(a v1alpha1.App) (isLeaving bool) {
	if !isOwed(a) || a.State != v1alpha1.Pending {
		return false
	}
	for name, o := range as.observed {
		if o.isAboveLeaving(a.Name) {
			if above := as.before[name]; isOwed(above) && above.AwaitedBy == a.AwaitedBy {
				return false
			}
			isLeaving = true
		}
	}
	return isLeaving
}
