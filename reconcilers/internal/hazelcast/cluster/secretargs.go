package cluster

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/lockstep-gitops/lockstep/reconcilers/api/hazelcast/v1alpha1"
	"github.com/lockstep-gitops/lockstep/reconcilers/internal/lifecycle"
)

// argsFileName is that of Java's file of options in the members' Secret. It has those of
// jvm.args that use a Secret's value, because the image prints JAVA_OPTS at each start.
const argsFileName = "jvm.args"

// maxVariable is Linux's limit on the size of an environment variable.
const maxVariable = 128 << 10

// reference matches what the kubelet replaces in a variable's value.
var reference = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

func referenceTo(v corev1.EnvVar) string { return "$(" + v.Name + ")" }

// splitArgs sorts the options of jvm.args by whether they use a Secret, if only through
// another variable.
func splitArgs(spec *v1alpha1.HazelcastSpec) (plain, secret []string) {
	isSecret := map[string]bool{}
	usesSecret := func(text string) bool {
		return slices.ContainsFunc(reference.FindAllString(text, -1), func(match string) bool { return isSecret[match] })
	}
	for _, v := range spec.Env {
		isSecret[referenceTo(v)] = v.ValueFrom != nil && v.ValueFrom.SecretKeyRef != nil || usesSecret(v.Value)
	}
	for option := range strings.FieldsSeq(strings.Join(ptr.Deref(spec.JVM, v1alpha1.JVM{}).Args, " ")) {
		if usesSecret(option) {
			secret = append(secret, option)
		} else {
			plain = append(plain, option)
		}
	}
	return plain, secret
}

// A secretReader reports false for a key that is optional and missing.
type secretReader func(*corev1.SecretKeySelector) (value string, found bool, err error)

// variables has, for each reference, its value or why Lockstep cannot know it.
type variables map[string]variable

type variable struct {
	value string
	err   error
}

func variablesOf(env []corev1.EnvVar, read secretReader) variables {
	all := variables{"$$": {value: "$"}}
	for _, v := range env {
		switch key := referenceTo(v); {
		case v.ValueFrom == nil:
			all[key] = all.expand(v.Value)
		case v.ValueFrom.SecretKeyRef == nil:
			all[key] = variable{err: lifecycle.Stall(reasonInvalidInput, "spec.jvm.args: an option that uses a Secret cannot also use %s, which only the pod knows", key)}
		default:
			if value, found, err := read(v.ValueFrom.SecretKeyRef); found || err != nil {
				all[key] = variable{value, err}
			}
		}
	}
	return all
}

var errTooLong = lifecycle.Stall(reasonInvalidInput, "spec.jvm.args: the options that use a Secret come to more than %d bytes", maxVariable)

// expand replaces references as the kubelet would.
func (vs variables) expand(text string) variable {
	var err error
	size := 0
	value := reference.ReplaceAllStringFunc(text, func(match string) string {
		v, found := vs[match]
		if size += len(v.value); size > maxVariable {
			v.err = errTooLong
		}
		if err = cmp.Or(err, v.err); err != nil || !found {
			return match
		}
		return v.value
	})
	return variable{value, err}
}

var argsFileEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`)

// argsFile returns the content of [argsFileName], or nil if no option uses a Secret.
func argsFile(spec *v1alpha1.HazelcastSpec, read secretReader) ([]byte, error) {
	_, options := splitArgs(spec)
	if len(options) == 0 {
		return nil, nil
	}
	env, file := variablesOf(spec.Env, read), []byte{}
	for _, option := range options {
		expanded := env.expand(option)
		if expanded.err != nil {
			return nil, expanded.err
		}
		if len(file)+len(expanded.value) > maxVariable {
			return nil, errTooLong
		}
		words := []string{strings.TrimSpace(expanded.value)}
		if strings.HasPrefix(option, "$(") { // The Secret has whole options.
			words = strings.Fields(expanded.value)
		}
		for _, word := range words {
			file = fmt.Append(file, `"`, argsFileEscaper.Replace(word), "\"\n")
		}
	}
	return file, nil
}

func (p *pass) secretReader(ctx context.Context) secretReader {
	return func(ref *corev1.SecretKeySelector) (string, bool, error) {
		var secret corev1.Secret
		if err := p.live.Get(ctx, types.NamespacedName{Namespace: p.hz.Namespace, Name: ref.Name}, &secret); err != nil && !apierrors.IsNotFound(err) {
			return "", false, err
		}
		value, found := secret.Data[ref.Key]
		if !found && !ptr.Deref(ref.Optional, false) {
			return "", false, lifecycle.Wait(reasonAwaitingInput, "spec.env: there is no Secret %s with the key %s", ref.Name, ref.Key)
		}
		return string(value), found, nil
	}
}
