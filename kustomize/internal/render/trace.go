package render

import (
	"bytes"
	"crypto/sha256"
	"slices"

	"github.com/lockstep-gitops/lockstep/kustomize/internal/inputs"
)

// A trace is a Repository that keeps what it is asked. Discover passes unnoted,
// since a base always has a kustomization file.
type trace struct {
	Repository

	questions []question
}

type method int

const (
	methodStat method = iota
	methodReadFile
	methodDecrypt
)

// A question is one call of a Repository, with its answer.
type question struct {
	method method
	name   string

	entry inputs.Entry
	// sum is that of the file as it is stored, never of what has been decrypted.
	sum       [sha256.Size]byte
	decrypted bool
}

func (q question) hasDecrypted() bool { return q.decrypted }

func (t *trace) Stat(name string) (inputs.Entry, error) {
	entry, err := t.Repository.Stat(name)
	t.questions = append(t.questions, question{method: methodStat, name: name, entry: entry})
	return entry, err
}

func (t *trace) ReadFile(name string) ([]byte, error) {
	data, err := t.Repository.ReadFile(name)
	t.questions = append(t.questions, question{method: methodReadFile, name: name, sum: sha256.Sum256(data)})
	return data, err
}

func (t *trace) Decrypt(name string) ([]byte, error) {
	stored, err := t.Repository.ReadFile(name)
	if err != nil {
		return nil, err
	}
	plain, err := t.Repository.Decrypt(name)
	t.questions = append(t.questions, question{method: methodDecrypt, name: name, decrypted: !bytes.Equal(plain, stored)})
	return plain, err
}

// repeats asks another build's questions, and reports whether the answers are the same. It stops
// at the first that differs. Up to there this build would have asked just the same, so its
// recorded inputs do not depend on what other builds have read.
func (t *trace) repeats(questions []question) bool {
	start := len(t.questions)
	for _, q := range questions {
		var err error
		switch q.method {
		case methodStat:
			_, err = t.Stat(q.name)
		case methodReadFile:
			_, err = t.ReadFile(q.name)
		case methodDecrypt:
			_, err = t.Decrypt(q.name)
		}
		if err != nil || t.questions[len(t.questions)-1] != q {
			t.questions = t.questions[:start]
			return false
		}
	}
	return true
}

// hasMixedUse is true if a file that was decrypted for one use has another use as it is stored.
// Kustomize is shown one content for both. Each decryption follows one reading.
func (t *trace) hasMixedUse() bool {
	if !slices.ContainsFunc(t.questions, question.hasDecrypted) {
		return false
	}
	surplusReads := map[string]int{}
	for _, q := range t.questions {
		if q.method == methodReadFile {
			surplusReads[q.name]++
		} else if q.decrypted {
			surplusReads[q.name]--
		}
	}
	return slices.ContainsFunc(t.questions, func(q question) bool { return q.decrypted && surplusReads[q.name] > 0 })
}
