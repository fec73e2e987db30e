package config

// The folders of a member that have the user's jars. They are the Platform Operator's.
const (
	UserCodeFolder = "/opt/hazelcast/userCode"
	JobJarsFolder  = "/opt/hazelcast/jetJobJars"
)
