package overview

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	sourcev1 "github.com/fluxcd/source-controller/api/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/lockstep-gitops/lockstep/sync/api/v1alpha1"
	"github.com/lockstep-gitops/lockstep/sync/inspect"
)

// A Verdict is how one commit stands. Its state is Healthy, Progressing, Superseded or Failed.
type Verdict struct {
	Commit  string `json:"commit"`
	State   State  `json:"state"`
	Message string `json:"message"`
	// IsFinal is false for the failure of an app that has not seen its source, and may be about to.
	IsFinal bool `json:"-"`
}

// A Follower follows one commit from listing to listing.
type Follower struct {
	// Commit is its name, or the beginning of that.
	Commit string
	// Source, if set, is the name of the only source that counts.
	Source string
	// App, unless it is zero, is the only app that counts. With All, every app must be healthy, and not
	// only those that the commit affects. With either, Commit may be empty.
	App inspect.AppKey
	All bool
	// MustBeNewest takes no verdict from before the source has been seen at the commit.
	MustBeNewest bool

	// reached are the sources that have had it.
	reached sets.Set[sourceKey]
	// artifacts has the revision of the last artifact that each OCIRepository has had of it.
	artifacts map[sourceKey]string
	// asked has the fingerprint of each app that was seen at the commit, and done those of them
	// that have been healthy with it.
	asked map[inspect.AppKey]string
	done  sets.Set[inspect.AppKey]
}

// A sourceKey names a source of any kind.
type sourceKey struct {
	kind string
	client.ObjectKey
}

func gitKey(source *sourcev1.GitRepository) sourceKey {
	return sourceKey{sourcev1.GitRepositoryKind, client.ObjectKeyFromObject(source)}
}

func (s sourceKey) isUsedBy(a inspect.AppState) bool { return s == sourceKey{a.SourceKind, a.Source} }

// Judge gives the worst verdict of the sources that have had the commit, or are bound to.
func (f *Follower) Judge(l *Listing) Verdict {
	if f.Commit == "" {
		return f.judgeLive(l, func(a inspect.AppState) bool { return cmp.Or(f.Source, a.Source.Name) == a.Source.Name })
	}
	unseen := Verdict{State: Progressing, Message: "no source has fetched it"}
	verdicts := f.judgeOrigins(l)
	var concerned, others []*sourcev1.GitRepository
	for _, source := range f.candidates(l) {
		revision := sourceItem(source).Revision
		_, newest, _ := strings.Cut(revision, "sha1:")
		if verdict, ok := f.judgeIn(l, gitKey(source), revision, newest); ok {
			verdicts, concerned = append(verdicts, verdict), append(concerned, source)
		} else if others = append(others, source); sourceItem(source).Message != "" {
			unseen.Message += "; " + source.Name + ": " + sourceItem(source).Message
		}
	}
	for _, other := range others {
		isTwin := func(source *sourcev1.GitRepository) bool { return areTwins(source, other) }
		// A twin may have passed the commit, with no Report to say so.
		switch i := slices.IndexFunc(concerned, isTwin); {
		case i < 0, !slices.ContainsFunc(l.Apps, gitKey(other).isUsedBy):
		case sourceItem(other).Revision != sourceItem(concerned[i]).Revision:
			verdicts = append(verdicts, Verdict{State: Progressing, Message: other.Name + " has yet to fetch it"})
		default:
			verdicts = append(verdicts, f.judgeApps(l.Apps, gitKey(other), sourceItem(other).Revision))
		}
	}
	gravity := func(v Verdict) int { return slices.Index([]State{Healthy, Progressing, Superseded, Failed}, v.State) }
	if len(verdicts) == 0 {
		verdicts = append(verdicts, unseen)
	}
	worst := slices.MaxFunc(verdicts, func(a, b Verdict) int { return gravity(a) - gravity(b) })
	worst.Commit = f.Commit
	return worst
}

func areTwins(a, b *sourcev1.GitRepository) bool {
	return a.Spec.URL == b.Spec.URL && reflect.DeepEqual(a.Spec.Reference, b.Spec.Reference)
}

// candidates leaves out two kinds of source. One that is pinned while another follows its repository
// is a preview's, and a commit is not live for being there. And a twin's Report speaks for one
// that has none.
func (f *Follower) candidates(l *Listing) (chosen []*sourcev1.GitRepository) {
	sources := l.Sources.Items
	isPinned := func(s sourcev1.GitRepository) bool { return s.Spec.Reference != nil && s.Spec.Reference.Commit != "" }
	for i, source := range sources {
		isLeftOut := slices.ContainsFunc(sources, func(other sourcev1.GitRepository) bool {
			return isPinned(source) && other.Spec.URL == source.Spec.URL && !isPinned(other) ||
				other.Namespace == source.Namespace && areTwins(&source, &other) && l.reportOf(gitKey(&other)) != nil && l.reportOf(gitKey(&source)) == nil
		})
		if source.Name == f.Source || f.Source == "" && !isLeftOut {
			chosen = append(chosen, &sources[i])
		}
	}
	return chosen
}

// reportOf returns the Report that judges a source's commits, or nil.
func (l *Listing) reportOf(source sourceKey) *v1alpha1.Report {
	for i, report := range l.Reports.Items {
		ref := report.Spec.SourceRef
		if report.Namespace == source.Namespace && ref.Name == source.Name && cmp.Or(ref.Kind, sourcev1.GitRepositoryKind) == source.kind && !report.Spec.Suspend {
			return &l.Reports.Items[i]
		}
	}
	return nil
}

// judgeIn gives the verdict of a source that is at a revision, whose commit is the newest.
func (f *Follower) judgeIn(l *Listing, key sourceKey, revision, newest string) (_ Verdict, concerned bool) {
	isNewest := newest != "" && strings.HasPrefix(newest, f.Commit)
	if isNewest {
		f.reached = f.reached.Union(sets.New(key))
	}
	report := l.reportOf(key)
	if report == nil {
		return f.judgeApps(l.Apps, key, revision), f.reached.Has(key)
	}
	commits := report.Status.Commits
	i := slices.IndexFunc(commits, func(v v1alpha1.CommitVerdict) bool { return strings.HasPrefix(v.Commit, f.Commit) })
	isCurrent := i >= 0 && &commits[i] == report.Status.Current()
	// After a rollback or a second build, the Report has an old verdict until it has heard of that.
	isStale := isNewest && (!isCurrent || key.kind == sourcev1.OCIRepositoryKind && commits[i].Artifact != revision)
	if i < 0 || isStale || f.MustBeNewest && !f.reached.Has(key) && (i > 0 || !commits[i].NotApplied || commits[i].Gated) {
		return Verdict{State: Progressing, Message: "waiting for the Report " + report.Name}, f.reached.Has(key)
	}
	v := commits[i]
	switch {
	case v.Undone && !v.RolledBack:
		return Verdict{State: Failed, Message: "Rolled back with another commit", IsFinal: true}, true
	case f.App != (inspect.AppKey{}) && !v.NotApplied && !v.Undone:
		return f.judgeOne(l, key, v), true
	case f.All && v.State == v1alpha1.Success:
		return f.judgeLive(l, key.isUsedBy), true
	}
	if !isCurrent && !v.NotApplied && v.State != v1alpha1.Pending {
		v.Description += fmt.Sprintf(" (the cluster is now at %s)", cmp.Or(fmt.Sprintf("%.7s", newest), revision))
	}
	return Verdict{State: verdictStates[v.State], Message: v.Description, IsFinal: true}, true
}

// judgeApps cannot tell which apps the commit affects, and so asks that each be healthy as the
// commit has it. A later commit stands for it only in the apps that it has left as they were.
func (f *Follower) judgeApps(apps []inspect.AppState, source sourceKey, revision string) Verdict {
	verdict := Verdict{State: Progressing, Message: "no Kustomization uses " + source.Name}
	var waiting []string
	for _, a := range apps {
		if !source.isUsedBy(a) || !f.counts(a) {
			continue
		}
		switch item, isAsked := appItem(a), f.note(a); {
		case f.done.Has(a.Key) && !f.isAt(source, revision), isAsked && item.State == Healthy:
			verdict = Verdict{State: Healthy, Message: "Live and healthy"}
		case item.State == Suspended:
			waiting = append(waiting, item.Name+": it is suspended, and only a Report can tell whether the commit changes it")
		case item.Revision != revision && item.Revision != "":
			waiting = append(waiting, item.Name+": has yet to apply it")
		case !isAsked && item.Revision != "" && a.Fingerprint != "":
			return Verdict{State: Superseded, Message: item.Name + " went on to a later commit before it was seen healthy", IsFinal: true}
		case item.State == Failed, item.State == Held:
			return Verdict{State: Failed, Message: item.Name + ": " + item.Message, IsFinal: item.Revision == revision}
		default:
			waiting = append(waiting, item.Name+": "+item.Message)
		}
	}
	if len(waiting) > 0 {
		return Verdict{State: Progressing, Message: waiting[0]}
	}
	return verdict
}

// isAt reports whether a revision of a source is the commit's.
func (f *Follower) isAt(source sourceKey, revision string) bool {
	return strings.Contains(revision, "sha1:"+f.Commit) || revision != "" && revision == f.artifacts[source]
}

// note reports whether an app is asked to be what the commit makes it, and remembers that.
func (f *Follower) note(a inspect.AppState) bool {
	if f.asked == nil {
		f.asked, f.done = map[inspect.AppKey]string{}, sets.New[inspect.AppKey]()
	}
	if f.isAt(sourceKey{a.SourceKind, a.Source}, a.Revision) {
		f.asked[a.Key] = a.Fingerprint
		f.done.Delete(a.Key)
	}
	fingerprint, wasSeen := f.asked[a.Key]
	isAsked := wasSeen && fingerprint == a.Fingerprint
	if isAsked && State(a.Phase) == Healthy {
		f.done.Insert(a.Key)
	}
	return isAsked
}
