package v1alpha1

// UnknownFieldsAnnotation has an object applied without the fields that its kind lacks, if its
// value is "ignore".
const UnknownFieldsAnnotation = "lockstep.gitops/unknown-fields"

// PublicNamesAnnotation lets a secret value into the fields of an object that Lockstep publishes,
// such as its name, if it is "true".
const PublicNamesAnnotation = "lockstep.gitops/public-names"
