package v1alpha1

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Preview gives each pull request a plan, an environment, or both.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:validation:XValidation:rule="!has(self.spec.environment) || self.metadata.name.matches('^[a-z0-9-]{1,40}$')",message="with an environment, the name is part of a namespace's: at most 40 letters, digits and dashes"
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type Preview struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec PreviewSpec `json:"spec"`

	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status PreviewStatus `json:"status,omitzero"`
}

// PreviewSpec describes a Preview.
//
// +kubebuilder:validation:XValidation:rule="has(self.plan) || has(self.environment)",message="give plan, environment or both"
// +kubebuilder:validation:XValidation:rule="!has(self.sourceRef.kind) || self.sourceRef.kind == 'GitRepository'",message="sourceRef must name a GitRepository"
type PreviewSpec struct {
	Repository `json:",inline"`

	// Interval is how often the pull requests are listed.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be a duration of 1s or more"
	Interval metav1.Duration `json:"interval"`

	// Plan, even if empty, turns plans on.
	// +optional
	Plan *PlanSpec `json:"plan,omitempty"`

	// Environment turns environments on.
	// +optional
	Environment *EnvironmentSpec `json:"environment,omitempty"`

	// AllowForks admits a pull request from a fork, at each commit that a
	// maintainer approves.
	// +optional
	AllowForks bool `json:"allowForks,omitempty"`

	// Suspend leaves plans and environments as they are.
	// +optional
	Suspend bool `json:"suspend,omitempty"`
}

// PlanSpec describes the plans.
type PlanSpec struct {
	// Context names the status. It defaults to lockstep/<cluster name>/plan.
	// +kubebuilder:validation:MaxLength=200
	// +optional
	Context string `json:"context,omitempty"`
}

// EnvironmentSpec describes the environments.
type EnvironmentSpec struct {
	// Path is the folder to apply.
	// +kubebuilder:validation:MinLength=1
	Path string `json:"path"`

	// Substitute has variables besides PR_NUMBER, PR_COMMIT and PR_NAMESPACE.
	// +optional
	Substitute map[string]string `json:"substitute,omitempty"`

	// URL is where the environment is served. It may use the variables. A host
	// with one of the pull request's is the environment's own, for its Ingresses.
	// +kubebuilder:validation:Pattern=`^https?://[^\s<>]+$`
	// +optional
	URL string `json:"url,omitempty"`

	// Filter says which pull requests get one.
	// +optional
	Filter Filter `json:"filter,omitzero"`

	// RequiredChecks must have passed on a commit before it is deployed.
	// +listType=set
	// +optional
	RequiredChecks []string `json:"requiredChecks,omitempty"`

	// Timeout is how long an environment has to become healthy.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('30s')",message="must be a duration of 30s or more"
	// +kubebuilder:default="10m"
	// +optional
	Timeout metav1.Duration `json:"timeout,omitzero"`

	// Lifetime is how long an environment lasts after its last deployment.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be a duration of 1s or more"
	// +kubebuilder:default="168h"
	// +optional
	Lifetime metav1.Duration `json:"lifetime,omitzero"`

	// Limit is how many environments there may be. Further ones wait.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:default=10
	// +optional
	Limit int `json:"limit,omitempty"`

	// ServiceAccountName is the account that makes the namespaces and all that
	// confines them. It has the default of a Kustomization's.
	// +optional
	ServiceAccountName string `json:"serviceAccountName,omitempty"`

	// PodSecurity is the Pod Security Standard that is enforced.
	// +kubebuilder:validation:Enum=baseline;restricted
	// +kubebuilder:default=baseline
	// +optional
	PodSecurity string `json:"podSecurity,omitempty"`

	// Quota limits each environment, as a ResourceQuota's spec.hard.
	// +optional
	Quota corev1.ResourceList `json:"quota,omitempty"`

	// Secrets of this namespace are copied into each environment, where the pull
	// request can read them.
	// +listType=set
	// +optional
	Secrets []string `json:"secrets,omitempty"`

	// ChartRepositories are URLs that charts may come from, besides those that the
	// source's apps apply. Listing one also lets an environment use the credential
	// of a HelmRepository or OCIRepository that has it.
	// +kubebuilder:validation:items:Pattern=`^(https?|oci)://[^\s@]+$`
	// +listType=set
	// +optional
	ChartRepositories []string `json:"chartRepositories,omitempty"`

	// AllowPaid admits what costs money outside the cluster: Instaclustr's kinds,
	// and Services of type LoadBalancer.
	// +optional
	AllowPaid bool `json:"allowPaid,omitempty"`

	// Network opens more than an environment has by default.
	// +optional
	Network Network `json:"network,omitzero"`

	// ExtraRules let an environment hold further kinds.
	// +listType=atomic
	// +optional
	ExtraRules []rbacv1.PolicyRule `json:"extraRules,omitempty"`
}

// Filter selects pull requests.
type Filter struct {
	// Labels must all be on the pull request.
	// +listType=set
	// +optional
	Labels []string `json:"labels,omitempty"`

	// BaseBranch defaults to the branch that the source follows, if it does.
	// +optional
	BaseBranch string `json:"baseBranch,omitempty"`

	// Drafts admits draft pull requests.
	// +optional
	Drafts bool `json:"drafts,omitempty"`
}

// PreviewStatus has the pull requests that are being previewed.
type PreviewStatus struct {
	Status `json:",inline"`

	// PlanContext is the name under which the plans' statuses are posted.
	// +optional
	PlanContext string `json:"planContext,omitempty"`

	// +listType=atomic
	// +optional
	PullRequests []PullRequest `json:"pullRequests,omitempty"`
}

// PullRequest is how the preview of one pull request stands.
type PullRequest struct {
	Number int `json:"number"`

	// Commit is the newest head that may be used: of a fork, the newest approved.
	// +optional
	Commit string `json:"commit,omitempty"`

	// +optional
	Plan *Verdict `json:"plan,omitempty"`

	// +optional
	Environment *Environment `json:"environment,omitempty"`

	// CommentID and CommentDigest identify the comment and its last text.
	// +optional
	CommentID int64 `json:"commentID,omitempty"`
	// +optional
	CommentDigest string `json:"commentDigest,omitempty"`

	// Error is what last went wrong with this pull request alone.
	// +optional
	Error string `json:"error,omitempty"`
}

// Phase is where an environment is in its life.
type Phase string

// The phases.
const (
	Waiting   Phase = "Waiting"
	Deploying Phase = "Deploying"
	Healthy   Phase = "Healthy"
	Failed    Phase = "Failed"
	Removing  Phase = "Removing"
	Removed   Phase = "Removed"
	Expired   Phase = "Expired"
)

// Environment is how a pull request's environment stands.
type Environment struct {
	Phase Phase `json:"phase"`

	// Namespace is set from just before it is made until it is gone.
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// Commit is the one that was last deployed, at DeployedAt.
	// +optional
	Commit string `json:"commit,omitempty"`
	// +optional
	DeployedAt metav1.Time `json:"deployedAt,omitzero"`

	// +optional
	URL string `json:"url,omitempty"`

	// Message explains a failure.
	// +optional
	Message string `json:"message,omitempty"`

	// WaitingFor says what keeps the newest commit from being deployed.
	// +optional
	WaitingFor string `json:"waitingFor,omitempty"`
}

// GetConditions returns the status's conditions.
func (p *Preview) GetConditions() []metav1.Condition { return p.Status.Conditions }

// SetConditions replaces the status's conditions.
func (p *Preview) SetConditions(conditions []metav1.Condition) { p.Status.Conditions = conditions }

// PreviewList is a list of Previews.
//
// +kubebuilder:object:root=true
type PreviewList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Preview `json:"items"`
}

// PullRequestLabel has the number of the pull request that an environment's object was made for.
const PullRequestLabel = "lockstep.gitops/pull-request"

const (
	// EnvironmentAccount is the ServiceAccount, in an environment's namespace, that its HelmReleases act as.
	EnvironmentAccount = "lockstep-preview"
	// PreviewSourceAnnotation has, on an environment's Kustomization, the name of its Preview's GitRepository.
	PreviewSourceAnnotation = "lockstep.gitops/preview-source"
	// ChartDependenciesAnnotation has, on an environment's GitRepository, the URLs that the
	// dependencies of its charts may come from. Spaces separate them, and none ends with a slash.
	ChartDependenciesAnnotation = "lockstep.gitops/chart-dependencies"
)

// EnvironmentName is that of an environment's namespace, account and Kustomization.
func EnvironmentName(preview string, number int) string {
	return fmt.Sprintf("%s-pr-%d", preview, number)
}
