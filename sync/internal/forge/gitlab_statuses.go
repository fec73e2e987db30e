package forge

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"
)

// On GitLab a status is a job, and a commit can have any number of pipelines. A post that
// names none goes to the newest, and finishes an open job only there. So the pipelines
// that hold a status are remembered, from the answers to posts and from listings.

// pipelineTTL is how long they are remembered. Forgetting them costs one listing.
const pipelineTTL = 24 * time.Hour

// A pipeline is where a job goes. Without an ID, GitLab picks the newest that fits or makes one.
type pipeline struct {
	id int64
	// sha is a temporary merge's in a merged-results pipeline.
	sha, ref string
}

// statusKey names a status in the cache.
type statusKey struct{ project, commit, name string }

func (*gitlabRepository) Fit(status Status) Status { return gitlabComparable(gitlabLimits.fit(status)) }

// gitlabComparable drops the details of a pending status. GitLab keeps those of
// the first, so a caller who compared them would post for ever.
func gitlabComparable(status Status) Status {
	if status.State == Pending {
		return Status{Context: status.Context, State: Pending}
	}
	return status
}

// jobs returns the jobs and statuses in all pipelines of a commit, oldest first.
func (g *gitlabRepository) jobs(ctx context.Context, commit string) ([]*gitlab.CommitStatus, error) {
	jobs, err := gitlabPages(func(page gitlab.ListOptions) ([]*gitlab.CommitStatus, *gitlab.Response, error) {
		return g.api.Commits.GetCommitStatuses(g.project(), commit, &gitlab.GetCommitStatusesOptions{ListOptions: page}, gitlab.WithContext(ctx))
	})
	return ordered(jobs, func(s *gitlab.CommitStatus) int64 { return s.ID }), explainStatus("listing statuses", err)
}

// Statuses gives a name as pending while any pipeline has an open job of that name.
func (g *gitlabRepository) Statuses(ctx context.Context, commit string) (map[string]Status, error) {
	jobs, err := g.jobs(ctx, commit)
	if err != nil {
		return nil, err
	}
	statuses, holders := map[string]Status{}, map[string][]pipeline{}
	for _, job := range jobs {
		at := pipeline{job.PipelineID, commit, job.Ref}
		status := gitlabComparable(Status{ID: job.ID, Context: job.Name, State: gitlabStates.state(job.Status), Description: job.Description, URL: job.TargetURL})
		switch {
		case statuses[job.Name].State != Pending:
			statuses[job.Name], holders[job.Name] = status, []pipeline{at}
		case status.State == Pending:
			holders[job.Name] = append(holders[job.Name], at)
		}
	}
	for name, pipelines := range holders {
		g.cache.pipelines.set(statusKey{g.path, commit, name}, pipelines, pipelineTTL)
	}
	return statuses, nil
}

func (g *gitlabRepository) Post(ctx context.Context, commit string, status Status) error {
	s := gitlabLimits.fit(status)
	key := statusKey{g.path, commit, s.Context}
	pipelines, err := g.pipelinesFor(ctx, key, status.Target)
	if err != nil {
		return err
	}
	var holders []pipeline
	for _, at := range pipelines {
		holder, err := g.postTo(ctx, at, s)
		if err == nil {
			holders = append(holders, holder)
		} else if !errors.Is(err, ErrNotFound) { // A pipeline can be deleted.
			return err
		}
	}
	if len(holders) == 0 {
		holder, err := g.postTo(ctx, pipeline{sha: commit, ref: status.Target.Branch}, s)
		if err != nil {
			return err
		}
		holders = append(holders, holder)
	}
	g.cache.pipelines.set(key, holders, pipelineTTL)
	return nil
}

// pipelinesFor returns the pipelines that have a status already, and the one that its merge
// request shows.
func (g *gitlabRepository) pipelinesFor(ctx context.Context, key statusKey, target Target) ([]pipeline, error) {
	pipelines, known := g.cache.pipelines.get(key)
	if !known && target.WasPending {
		if _, err := g.Statuses(ctx, key.commit); err != nil {
			return nil, err
		}
		pipelines, _ = g.cache.pipelines.get(key)
	}
	if target.PullRequest == 0 {
		return pipelines, nil
	}
	head, err := g.headPipeline(ctx, target.PullRequest, key.commit)
	if head.id != 0 && !slices.Contains(pipelines, head) {
		pipelines = slices.Concat(pipelines, []pipeline{head})
	}
	return pipelines, err
}

// postTo returns the pipeline that took the status.
func (g *gitlabRepository) postTo(ctx context.Context, at pipeline, s Status) (pipeline, error) {
	options := &gitlab.SetCommitStatusOptions{
		Name: &s.Context, State: gitlab.BuildStateValue(gitlabStates.name(s.State)), Description: &s.Description,
		TargetURL: optional(s.URL), Ref: optional(at.ref), PipelineID: optional(at.id),
	}
	job, err := gitlabWrite(ctx, g, func(project string) (*gitlab.CommitStatus, *gitlab.Response, error) {
		return g.api.Commits.SetCommitStatus(project, at.sha, options, gitlab.WithContext(ctx))
	})
	if s.State == Pending && refused(err, http.StatusBadRequest, "Cannot transition status") {
		return at, nil // It is unfinished already.
	}
	if job != nil {
		at.id, at.ref = job.PipelineID, job.Ref
	}
	return at, explainStatus("posting a status", err)
}

// headPipeline returns the pipeline that a merge request shows. It is zero if there is none,
// or if it runs in a fork or for another commit.
func (g *gitlabRepository) headPipeline(ctx context.Context, number int, commit string) (pipeline, error) {
	request, err := g.mergeRequest(ctx, number)
	if err != nil || request.HeadPipeline == nil || request.HeadPipeline.ProjectID != request.TargetProjectID {
		return pipeline{}, err
	}
	head := pipeline{request.HeadPipeline.ID, request.HeadPipeline.SHA, request.HeadPipeline.Ref}
	if head.sha == commit {
		return head, nil
	}
	if request.HeadPipeline.Source != "merge_request_event" {
		return pipeline{}, nil
	}
	// After a push, the merge request goes on showing the last head's pipeline for a while.
	merge, _, err := g.api.Commits.GetCommit(g.project(), head.sha, nil, gitlab.WithContext(ctx))
	switch {
	case errors.Is(err, ErrNotFound):
	case err != nil:
		return pipeline{}, explain("reading a pipeline's commit", err)
	case merge != nil && len(merge.ParentIDs) == 2 && merge.ParentIDs[1] == commit:
		return head, nil
	}
	return pipeline{}, nil
}
