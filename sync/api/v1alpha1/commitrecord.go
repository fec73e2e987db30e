package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// CommitRecord keeps a verdict that has become too old for its Report. Lockstep makes these, and
// they go with the Report.
//
// +kubebuilder:object:root=true
// +kubebuilder:printcolumn:name="Report",type=string,JSONPath=`.metadata.ownerReferences[0].name`
// +kubebuilder:printcolumn:name="Commit",type=string,JSONPath=`.verdict.commit`
// +kubebuilder:printcolumn:name="State",type=string,JSONPath=`.verdict.state`
type CommitRecord struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Sequence counts the records of one Report.
	Sequence int64 `json:"sequence"`

	Verdict CommitVerdict `json:"verdict"`
}

// CommitRecordList is a list of CommitRecords.
//
// +kubebuilder:object:root=true
type CommitRecordList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []CommitRecord `json:"items"`
}
