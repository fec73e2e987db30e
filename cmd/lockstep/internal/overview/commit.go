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

// A Verdict is how one commit stands. Its state is Healthy, Progressing or Failed.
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
	// MustBeNewest takes no verdict from before the source has been seen at the commit.
	MustBeNewest bool

	// reached are the sources that have had it. Their later commits stand for it.
	reached sets.Set[client.ObjectKey]
}

// Judge gives the worst verdict of the sources that have had the commit, or are bound to.
func (f *Follower) Judge(l *Listing) Verdict {
	unseen := Verdict{State: Progressing, Message: "no source has fetched it"}
	var verdicts []Verdict
	var concerned, others []*sourcev1.GitRepository
	for _, source := range f.candidates(l.Sources.Items) {
		if verdict, ok := f.judgeIn(l, source); ok {
			verdicts, concerned = append(verdicts, verdict), append(concerned, source)
		} else if others = append(others, source); sourceItem(source).Message != "" {
			unseen.Message += "; " + source.Name + ": " + sourceItem(source).Message
		}
	}
	for _, other := range others {
		isTwin := func(source *sourcev1.GitRepository) bool {
			return source.Spec.URL == other.Spec.URL && reflect.DeepEqual(source.Spec.Reference, other.Spec.Reference)
		}
		// A twin may have passed the commit, with no Report to say so.
		switch i := slices.IndexFunc(concerned, isTwin); {
		case i < 0, other.Spec.Suspend:
		case sourceItem(other).Revision != sourceItem(concerned[i]).Revision:
			verdicts = append(verdicts, Verdict{State: Progressing, Message: other.Name + " has yet to fetch it"})
		default:
			verdicts = append(verdicts, judgeApps(l.Apps, client.ObjectKeyFromObject(other), sourceItem(other).Revision))
		}
	}
	gravity := func(v Verdict) int { return slices.Index([]State{Healthy, Progressing, Failed}, v.State) }
	if len(verdicts) == 0 {
		verdicts = append(verdicts, unseen)
	}
	worst := slices.MaxFunc(verdicts, func(a, b Verdict) int { return gravity(a) - gravity(b) })
	worst.Commit = f.Commit
	return worst
}

// candidates leaves out a source that is pinned while another follows its repository. It is
// a preview's, and a commit is not live for being there.
func (f *Follower) candidates(sources []sourcev1.GitRepository) (chosen []*sourcev1.GitRepository) {
	isPinned := func(s sourcev1.GitRepository) bool { return s.Spec.Reference != nil && s.Spec.Reference.Commit != "" }
	for i, source := range sources {
		isPreview := isPinned(source) && slices.ContainsFunc(sources, func(other sourcev1.GitRepository) bool {
			return other.Spec.URL == source.Spec.URL && !isPinned(other)
		})
		if source.Name == f.Source || f.Source == "" && !isPreview {
			chosen = append(chosen, &sources[i])
		}
	}
	return chosen
}

func (f *Follower) judgeIn(l *Listing, source *sourcev1.GitRepository) (_ Verdict, concerned bool) {
	key, revision := client.ObjectKeyFromObject(source), sourceItem(source).Revision
	_, newest, _ := strings.Cut(revision, "sha1:")
	isNewest := newest != "" && strings.HasPrefix(newest, f.Commit)
	if isNewest {
		f.reached = f.reached.Union(sets.New(key))
	}
	for _, report := range l.Reports.Items {
		if report.Namespace != source.Namespace || report.Spec.SourceRef.Name != source.Name || report.Spec.Suspend {
			continue
		}
		i := slices.IndexFunc(report.Status.Commits, func(v v1alpha1.CommitVerdict) bool { return strings.HasPrefix(v.Commit, f.Commit) })
		// After a rollback, the Report has an old verdict until it has heard of that.
		if i < 0 || i > 0 && isNewest || f.MustBeNewest && !f.reached.Has(key) {
			return Verdict{State: Progressing, Message: "waiting for the Report " + report.Name}, f.reached.Has(key)
		}
		v := report.Status.Commits[i]
		if i > 0 && v.State != v1alpha1.Pending {
			v.Description += fmt.Sprintf(" (the cluster is now at %.7s)", newest)
		}
		return Verdict{State: verdictStates[v.State], Message: cmp.Or(v.Description, "waiting for a later commit"), IsFinal: true}, true
	}
	return judgeApps(l.Apps, key, revision), f.reached.Has(key)
}

// judgeApps cannot tell which apps the commit affects, and so asks that all be healthy.
func judgeApps(apps []inspect.AppState, source client.ObjectKey, revision string) Verdict {
	verdict := Verdict{State: Progressing, Message: "no Kustomization uses " + source.Name}
	var waiting, suspended []string
	for _, a := range apps {
		switch item := appItem(a); {
		case a.SourceKind != sourcev1.GitRepositoryKind || a.Source != source:
		case item.State == Suspended:
			suspended = append(suspended, item.Name)
		case item.Revision != revision && item.Revision != "":
			waiting = append(waiting, item.Name+": has yet to apply it")
		case item.State == Failed, item.State == Held:
			return Verdict{State: Failed, Message: item.Name + ": " + item.Message, IsFinal: item.Revision == revision}
		case item.State == Progressing:
			waiting = append(waiting, item.Name+": "+item.Message)
		default:
			verdict = Verdict{State: Healthy, Message: "Live and healthy"}
		}
	}
	if len(waiting) > 0 {
		return Verdict{State: Progressing, Message: waiting[0]}
	}
	if len(suspended) > 0 {
		verdict.Message += " (suspended: " + strings.Join(suspended, ", ") + ")"
	}
	return verdict
}
