package forge

import (
	"context"
	"maps"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"
)

// maxChildDepth is how deep GitLab lets child pipelines nest.
const maxChildDepth = 2

// Checks looks among the commit's own jobs first. A merged-results pipeline has another
// commit, and no commit lists the jobs of a child pipeline.
func (g *gitlabRepository) Checks(ctx context.Context, number int, commit string, required []string) (map[string]State, error) {
	checks := map[string]State{}
	if err := g.addCommitJobs(ctx, checks, commit); err != nil || hasAll(checks, required) {
		return checks, err
	}
	head, err := g.headPipeline(ctx, number, commit)
	if err != nil || head.id == 0 {
		return checks, err
	}
	if head.sha != commit {
		if err := g.addCommitJobs(ctx, checks, head.sha); err != nil || hasAll(checks, required) {
			return checks, err
		}
	}
	children := map[string]State{}
	err = g.addChildJobs(ctx, children, head.id, maxChildDepth)
	maps.Copy(children, checks)
	return children, explain("listing the jobs of child pipelines", err)
}

func (g *gitlabRepository) addCommitJobs(ctx context.Context, checks map[string]State, commit string) error {
	jobs, err := g.jobs(ctx, commit)
	for _, job := range jobs {
		checks[job.Name] = gitlabCheck(job.Status)
	}
	return err
}

func (g *gitlabRepository) addChildJobs(ctx context.Context, checks map[string]State, parent int64, depth int) error {
	if depth == 0 {
		return nil
	}
	bridges, err := gitlabPages(func(page gitlab.ListOptions) ([]*gitlab.Bridge, *gitlab.Response, error) {
		// Only the newest servers have the route that replaces this one.
		return g.api.Jobs.ListPipelineBridges(g.project(), parent, &gitlab.ListJobsOptions{ListOptions: page}, gitlab.WithContext(ctx))
	})
	for _, bridge := range bridges {
		child := bridge.DownstreamPipeline
		if child == nil || child.ProjectID != bridge.Pipeline.ProjectID {
			continue
		}
		jobs, err := gitlabPages(func(page gitlab.ListOptions) ([]*gitlab.Job, *gitlab.Response, error) {
			return g.api.Jobs.ListPipelineJobs(g.project(), child.ID, &gitlab.ListJobsOptions{ListOptions: page}, gitlab.WithContext(ctx))
		})
		if err != nil {
			return err
		}
		for _, job := range jobs {
			addWorst(checks, job.Name, gitlabCheck(job.Status))
		}
		if err := g.addChildJobs(ctx, checks, child.ID, depth-1); err != nil {
			return err
		}
	}
	return err
}

// gitlabCheck takes a job that was canceled for one that failed.
func gitlabCheck(status string) State {
	if state := gitlabStates.state(status); state != Superseded {
		return state
	}
	return Failure
}
