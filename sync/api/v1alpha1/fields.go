package v1alpha1

// UnknownFieldsAnnotation has an object applied without the fields that its kind lacks, if its
// value is "ignore".
const UnknownFieldsAnnotation = "lockstep.gitops/unknown-fields"
