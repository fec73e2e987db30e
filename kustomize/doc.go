// Package kustomize renders a folder of an [io/fs.FS] into Kubernetes objects
// the way a Flux Kustomization does, and records what it read, so that a caller
// can tell whether other files would render differently.
//
// A build reads nothing but the given filesystem: it opens no connection and
// runs no plugin. Builds are safe to run side by side.
//
// A few kustomize features touch state that a whole process shares. A build
// that uses one, or that may need much time or memory, runs in a child process,
// which is the running executable started again. This package's initialisation
// takes that process over before main or any test runs, so an importer has
// nothing to set up.
package kustomize
