package source

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/lockstep-gitops/lockstep/sync/internal/source/files"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/generator"
	"github.com/lockstep-gitops/lockstep/sync/internal/source/snapshot"
)

// An UnavailableError is about a generator's source that has no files to offer.
type UnavailableError struct {
	Source       snapshot.Source
	Availability Availability
	problem      string
}

func (e *UnavailableError) Error() string {
	if e.problem == "" {
		return "source " + e.Source.String() + " has yet to be fetched"
	}
	return e.problem
}

// Revisions has one revision for each of some sources. It is a string, so that it can be compared.
type Revisions string

// Of is empty for any other source.
func (r Revisions) Of(src snapshot.Source) string {
	_, rest, _ := strings.Cut(string(r), "\n"+src.String()+" ")
	revision, _, _ := strings.Cut(rest, "\n")
	return revision
}

// GeneratorInputs are what a generator's sources offer at one moment.
type GeneratorInputs struct {
	Offers map[snapshot.Source]Offer
	// Err is set if it may not read them.
	Err error
	// Version differs whenever the generator or one of the offers does.
	Version string
	// AreOpening is set if this process is about to have the files of one.
	AreOpening bool
}

// Input implements [generator.Inputs].
func (in GeneratorInputs) Input(src snapshot.Source) generator.Input {
	return in.Offers[src].AsInput(src)
}

// AsInput is a source's offer as a generator takes it.
func (o Offer) AsInput(src snapshot.Source) generator.Input {
	if o.Availability != Available {
		return generator.Input{Result: o.Generated.Result, Err: &UnavailableError{src, o.Availability, o.Problem}}
	}
	return generator.Input{Files: o.Files, Result: o.Generated.Result}
}

// Repository returns the files of the offer's commit, of which an artifact has only some.
func (o Offer) Repository() *files.FS {
	if whole, isThroughArtifact := o.View.Files.(*files.FS); isThroughArtifact {
		return whole
	}
	return o.Files
}

// A Moment looks at each source and each generator once, so that all its answers fit together. An
// artifact is on offer only if it was made from what its generator's sources offer in that moment.
// So no app gets one commit's revision with the files of another.
type Moment struct {
	sources Sources
	catalog generator.Catalog
	offers  map[snapshot.Source]Offer
	inputs  map[types.NamespacedName]GeneratorInputs
}

// Now returns a Moment that has looked at nothing yet.
func (s Sources) Now(ctx context.Context) Moment {
	m := Moment{sources: s, offers: map[snapshot.Source]Offer{}, inputs: map[types.NamespacedName]GeneratorInputs{}}
	if s.Outputs != nil {
		m.catalog = generator.CatalogOf(ctx, s.Cache, s.IsConfined)
	}
	return m
}

// IsGenerated reports whether this process has a generator for a source.
func (m Moment) IsGenerated(src snapshot.Source) bool { return len(m.catalog.Candidates(src)) > 0 }

// Offer returns the source's newest snapshot, or why there is none.
func (m Moment) Offer(ctx context.Context, src snapshot.Source) Offer {
	offer, isKnown := m.offers[src]
	switch {
	case isKnown:
	case m.IsGenerated(src):
		offer = m.offerOfArtifact(ctx, src)
	default:
		offer = m.sources.offerOfFetched(ctx, src)
	}
	m.offers[src] = offer
	return offer
}

// InputsOf returns what a generator has to work with.
func (m Moment) InputsOf(ctx context.Context, g generator.Generator) GeneratorInputs {
	in, isKnown := m.inputs[g.Key()]
	if isKnown {
		return in
	}
	in = GeneratorInputs{Offers: map[snapshot.Source]Offer{}, Err: m.catalog.CheckSources(g)}
	version := fmt.Appendln(nil, g.UID, g.Generation, g.IsDisabled(), in.Err)
	for _, src := range g.Sources() {
		if in.Err == nil {
			offer := m.Offer(ctx, src)
			in.Offers[src], in.AreOpening = offer, in.AreOpening || offer.Availability == Opening
			version = fmt.Appendln(version, offer.Availability, offer.ID(), offer.OriginRevision, offer.Problem, offer.Generated.ID())
		}
	}
	in.Version = fmt.Sprintf("%x", sha256.Sum256(version))
	m.inputs[g.Key()] = in
	return in
}

func (m Moment) offerOfArtifact(ctx context.Context, src snapshot.Source) Offer {
	var made Generated
	cause := generator.ErrNotMade
	for _, g := range m.catalog.Candidates(src) {
		output := m.sources.Outputs.Of(g.Key())
		if output.Version != m.InputsOf(ctx, g).Version {
			return Offer{Availability: Opening}
		}
		if made = output.Artifacts[src.Name]; made.Result != nil {
			break
		} else if output.Err != nil && errors.Is(cause, generator.ErrNotMade) {
			cause = fmt.Errorf("%s: %w", g, output.Err)
		}
	}
	if made.Result == nil {
		made.Result = generator.Failure(src, cause)
	}
	switch unavailable, _ := errors.AsType[*UnavailableError](made.Err); {
	case made.Err == nil:
		return Offer{Availability: Available, Snapshot: made.Snapshot(), Generated: made}
	case unavailable != nil && unavailable.Availability == Fetching:
		return Offer{Availability: Fetching, Generated: made}
	default:
		return Offer{Availability: Failing, Problem: made.Err.Error(), Generated: made}
	}
}

// OfferThrough returns what a source has for an app that gets its commits through an artifact: the
// source's revision, with the artifact's files. If the artifact cannot be generated, the commit is on
// offer all the same, with no files, since it is the commit that the app fails at.
func (m Moment) OfferThrough(ctx context.Context, src, artifact snapshot.Source) Offer {
	offer := m.Offer(ctx, src)
	if offer.Availability != Available || artifact == (snapshot.Source{}) {
		return offer
	}
	through := Offer{Availability: Failing, Generated: Generated{Result: generator.Failure(artifact, generator.ErrNotMade)}}
	if m.IsGenerated(artifact) {
		through = m.Offer(ctx, artifact)
	}
	if through.Availability == Opening || through.Availability == Fetching {
		return through
	}
	offer.View = generator.View{Result: through.Generated.Result, Source: src, Files: offer.Files}
	offer.Files, offer.OriginRevision, offer.Generated = through.Files, through.OriginRevision, through.Generated
	offer.Digest += " " + through.Generated.ID()
	return offer
}

// RevisionsOf returns those that some sources offer.
func (m Moment) RevisionsOf(ctx context.Context, sources []snapshot.Source) Revisions {
	var text strings.Builder
	for _, src := range sources {
		fmt.Fprintf(&text, "\n%s %s", src, m.Offer(ctx, src).Revision)
	}
	return Revisions(text.String())
}

// Regenerate returns what today's generators make of a source's files at another commit, and of the
// newest files of all other sources.
func (s Sources) Regenerate(ctx context.Context, artifact, src snapshot.Source, at *files.FS) generator.View {
	m := s.Now(ctx)
	maker := generator.Maker{Catalog: m.catalog, Copier: generator.NewCopier(s.ArtifactLimits), Files: func(from snapshot.Source) (fs.FS, error) {
		if from == src {
			return at, nil
		}
		input := m.Offer(ctx, from).AsInput(from)
		return input.Files, input.Err
	}}
	return generator.View{Result: maker.Make(ctx, artifact), Source: src, Files: at}
}
