package forges

import (
	"cmp"
	"net/http"
	"slices"
)

// Pipeline is a pipeline on GitLab.
type Pipeline struct {
	Commit, Ref string
	// MergeRequest is the number of the one that it runs for, if any.
	MergeRequest int
	// MergeOf makes it a merged-results pipeline: Commit is the temporary merge of this head.
	MergeOf string
	// Parent is the ID of the pipeline whose child it is, if any.
	Parent int64
	// Jobs are the states of its jobs and statuses, by name.
	Jobs map[string]State
}

type pipeline struct {
	Pipeline

	id int64
	// jobs has the last of each name. A job of the pipeline's own has no owner.
	jobs []posted
}

// StartPipeline adds a pipeline and returns its ID. It makes the commit known.
func (f *Forge) StartPipeline(p Pipeline) int64 {
	defer f.lock()()
	return f.startPipeline(p).id
}

func (f *Forge) startPipeline(p Pipeline) *pipeline {
	f.add(p.Commit)
	started := &pipeline{Pipeline: p, id: f.nextID()}
	for name, state := range p.Jobs {
		f.setJob(started, name, state)
	}
	f.pipelines = append(f.pipelines, started)
	return started
}

// DeletePipeline removes a pipeline.
func (f *Forge) DeletePipeline(id int64) {
	defer f.lock()()
	f.pipelines = slices.DeleteFunc(f.pipelines, func(p *pipeline) bool { return p.id == id })
}

// Pipelines returns a commit's pipelines as they stand, oldest first.
func (f *Forge) Pipelines(sha string) (found []Pipeline) {
	defer f.lock()()
	for _, p := range f.pipelines {
		if standing := p.Pipeline; p.Commit == sha {
			standing.Jobs = map[string]State{}
			for _, job := range p.jobs {
				standing.Jobs[job.Context] = job.State
			}
			found = append(found, standing)
		}
	}
	return found
}

func (f *Forge) setJob(p *pipeline, name string, state State) {
	word := map[State]string{Pending: "running", Success: "success", Failure: "failed"}[state]
	p.put(posted{Status: Status{Context: name, State: state}, id: f.nextID(), word: word})
}

func (p *pipeline) put(job posted) {
	p.jobs = append(slices.DeleteFunc(p.jobs, func(old posted) bool { return old.Context == job.Context }), job)
}

func (p *pipeline) job(name string) posted {
	if i := slices.IndexFunc(p.jobs, func(job posted) bool { return job.Context == name }); i >= 0 {
		return p.jobs[i]
	}
	return posted{}
}

func (p *pipeline) render(job posted) object {
	return object{
		"id": job.id, "name": job.Context, "status": job.word, "description": job.Description, "target_url": job.URL,
		"sha": p.Commit, "ref": p.Ref, "pipeline_id": p.id,
	}
}

// newest returns the newest pipeline that fits, or nil.
func (f *Forge) newest(fits func(*pipeline) bool) *pipeline {
	for _, p := range slices.Backward(f.pipelines) {
		if fits(p) {
			return p
		}
	}
	return nil
}

// newestPipeline is where a status goes. The ref and the ID narrow the choice if they are given.
func (f *Forge) newestPipeline(sha, ref string, id int64) *pipeline {
	return f.newest(func(p *pipeline) bool {
		return p.Parent == 0 && p.Commit == sha && cmp.Or(ref, p.Ref) == p.Ref && cmp.Or(id, p.id) == p.id
	})
}

// pipelineFor finds or makes the pipeline of a status, or answers.
func (g gitlab) pipelineFor(w http.ResponseWriter, r *http.Request, ref string, id int64) *pipeline {
	const firstBranch = "a-branch"
	at := g.newestPipeline(r.PathValue("sha"), ref, id)
	switch {
	case at != nil:
	case id != 0:
		fail(w, http.StatusNotFound, "404 Pipeline for pipeline_id, sha and ref Not Found")
	case ref == "" && g.commit(r).offBranch:
		fail(w, http.StatusNotFound, "404 References for commit Not Found")
	default:
		at = g.startPipeline(Pipeline{Commit: r.PathValue("sha"), Ref: cmp.Or(ref, firstBranch)})
	}
	return at
}

func (g gitlab) postStatus(w http.ResponseWriter, r *http.Request) {
	var in struct {
		State, Name, Description, Ref string
		URL                           *string `json:"target_url"`
		Pipeline                      int64   `json:"pipeline_id"`
	}
	c := g.commit(r)
	if c == nil {
		fail(w, http.StatusNotFound, "404 Commit Not Found")
		return
	}
	if !decode(w, r, &in) {
		return
	}
	at := g.pipelineFor(w, r, in.Ref, in.Pipeline)
	if at == nil {
		return
	}
	status := Status{Context: in.Name, State: gitlabStates[in.State], Description: in.Description}
	if in.URL != nil {
		status.URL = *in.URL
	}
	switch current := at.job(in.Name); {
	case status.State == "", longer(in.Name, 255), longer(in.Description, 255), longer(status.URL, 255),
		in.URL != nil && !isURL(status.URL), current.id != 0 && current.owner == "":
		fail(w, http.StatusBadRequest, "a field is invalid or too long")
	case current.owner == g.user() && (current.word == "pending" && in.State == "pending" || current.word == "running" && status.State == Pending):
		fail(w, http.StatusBadRequest, "Cannot transition status via :enqueue from :"+current.word)
	default:
		job := g.post(c, status, in.State)
		at.put(job)
		reply(w, http.StatusCreated, at.render(job))
	}
}

// listStatuses lists the jobs of the pipelines at this very commit, but for child pipelines.
func (g gitlab) listStatuses(w http.ResponseWriter, r *http.Request) {
	if g.commit(r) == nil {
		fail(w, http.StatusNotFound, "404 Commit Not Found")
		return
	}
	jobs := []object{}
	for _, p := range g.pipelines {
		if p.Commit == r.PathValue("sha") && p.Parent == 0 {
			jobs = append(jobs, each(p.jobs, p.render)...)
		}
	}
	gitlabPage(w, r, jobs)
}

// headPipeline prefers a merge request's own pipeline to its branch's, even that of a former head.
func (g gitlab) headPipeline(request *pull) object {
	source := "merge_request_event"
	head := g.newest(func(p *pipeline) bool { return p.MergeRequest == request.number })
	if head == nil {
		source, head = "push", g.newest(func(p *pipeline) bool { return p.Ref == request.HeadBranch && !request.Fork })
	}
	if head == nil {
		return nil
	}
	return object{"id": head.id, "project_id": 1, "sha": head.Commit, "ref": head.Ref, "source": source}
}

func (g gitlab) mergeCommit(w http.ResponseWriter, r *http.Request) {
	if p := g.newestPipeline(r.PathValue("sha"), "", 0); p != nil && p.MergeOf != "" {
		reply(w, http.StatusOK, object{"id": p.Commit, "parent_ids": []string{"base", p.MergeOf}})
		return
	}
	reply(w, http.StatusOK, object{"id": r.PathValue("sha"), "parent_ids": []string{"base"}})
}

func (g gitlab) bridges(w http.ResponseWriter, r *http.Request) {
	children := slices.DeleteFunc(slices.Clone(g.pipelines), func(p *pipeline) bool { return p.Parent != int64(number(r.PathValue("id"), -1)) })
	gitlabPage(w, r, each(children, func(p *pipeline) object {
		return object{"pipeline": object{"id": p.Parent, "project_id": 1}, "downstream_pipeline": object{"id": p.id, "project_id": 1}}
	}))
}

func (g gitlab) pipelineJobs(w http.ResponseWriter, r *http.Request) {
	if p := g.newest(func(p *pipeline) bool { return p.id == int64(number(r.PathValue("id"), 0)) }); p != nil {
		gitlabPage(w, r, each(p.jobs, p.render))
		return
	}
	fail(w, http.StatusNotFound, "404 Not Found")
}
