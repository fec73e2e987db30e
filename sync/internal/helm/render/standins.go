package render

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/template"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/lockstep-gitops/lockstep/kustomize"
)

// renderWithStandIns renders a second time with other stand-ins, if the first has met any. A
// template can encode or hash one, so only what differs between the two tells where they went.
func renderWithStandIns(ctx context.Context, request Request, functions template.FuncMap) (*Result, error) {
	lookup, _ := functions["lookup"].(lookupFunc)
	first := standIns{letter: "x", digit: 1, lookup: lookup, lacksValues: request.LacksValues}
	result, err := renderChart(ctx, request, first.functions())
	if err != nil {
		return nil, err
	}
	second := standIns{letter: "y", digit: 2, lookup: lookup, lacksValues: request.LacksValues, varies: true}
	unchanged := sets.New[Document]()
	if values, hasAny := varied(request.Values); hasAny || first.areUsed {
		request.Values = values
		// If that fails, any object may depend on them.
		if other, err := renderChart(ctx, request, second.functions()); err == nil {
			unchanged.Insert(other.Documents...)
		}
	} else {
		unchanged.Insert(result.Documents...)
	}
	for i, document := range result.Documents {
		result.Documents[i].HasStandIn = !unchanged.Has(document) || strings.Contains(document.YAML, kustomize.StandInPrefix)
	}
	return result, nil
}

// varied returns a copy with other stand-ins, and reports whether there are any.
func varied(values Values) (other Values, hasAny bool) {
	vary := func(text string) string {
		hasAny = hasAny || strings.Contains(text, kustomize.StandInPrefix)
		return strings.ReplaceAll(text, kustomize.StandInPrefix, kustomize.StandInPrefix+"other-")
	}
	varyAll := func(objects map[string]map[string]string) map[string]map[string]string {
		all := map[string]map[string]string{}
		for name, entries := range objects {
			all[name] = map[string]string{}
			for key, entry := range entries {
				all[name][key] = vary(entry)
			}
		}
		return all
	}
	other = Values{[]byte(vary(string(values.Inline))), values.References, varyAll(values.ConfigMaps), varyAll(values.Secrets)}
	return other, hasAny
}

// standIns take the place of the template functions whose result differs from call to call.
type standIns struct {
	letter string
	digit  int
	lookup lookupFunc
	// varies is set for the second render.
	varies, lacksValues bool
	areUsed             bool
}

// A certificate has the fields of the one that charts know.
type certificate struct{ Cert, Key string }

func (s *standIns) functions() template.FuncMap {
	letters := func(count int) string { return s.repeat(s.letter, count) }
	pair := func(...any) certificate { return certificate{s.named("certificate"), s.named("key")} }
	functions := template.FuncMap{
		"randAlphaNum": letters, "randAlpha": letters, "randAscii": letters,
		"randNumeric": func(count int) string { return s.repeat(strconv.Itoa(s.digit), count) },
		"randBytes":   func(count int) string { return encoded(letters(count)) },
		"randInt":     func(least, most int) int { return max(least, min(least+s.number()-1, most-1)) },
		"shuffle":     func(text string) string { return letters(len(text)) },
		"uuidv4":      func() string { return fmt.Sprintf("00000000-0000-4000-8000-%012d", s.number()) },
		"now": func() time.Time {
			return time.Date(2000+s.number(), time.Month(s.digit), s.digit, s.digit, s.digit, s.digit, 0, time.UTC)
		},
		"ago": func(any) string { return fmt.Sprint(s.number(), "s") },

		"genPrivateKey": func(string) string { return s.named("key") },
		"bcrypt":        func(text string) string { return s.derived("hash", text) },
		"htpasswd":      func(user, password string, _ ...any) string { return user + ":" + s.derived("hash", password) },
		"encryptAES":    func(password, text string) string { return s.derived("ciphertext", password+text) },
		"genCA":         pair, "genCAWithKey": pair, "genSelfSignedCert": pair, "genSelfSignedCertWithKey": pair,
		"genSignedCert": pair, "genSignedCertWithKey": pair, "buildCustomCert": pair,

		// Sprig returns these in Go's random order.
		"keys": sortedKeys, "values": sortedValues,

		"lookup": s.lookUp,
	}
	if s.lacksValues {
		functions["required"] = func(_ string, value any) any {
			if value == nil || value == "" {
				return s.named("value")
			}
			return value
		}
	}
	return functions
}

func (s *standIns) number() int {
	s.areUsed = true
	return s.digit
}

func (s *standIns) repeat(text string, count int) string {
	s.areUsed = true
	return strings.Repeat(text, max(count, 0))
}

func (s *standIns) named(what string) string {
	return kustomize.StandInPrefix + what + strings.Repeat("-other", s.number()-1)
}

// derived changes with its input, as a salted hash does, so that a plan shows a new password as a change.
func (s *standIns) derived(what, input string) string {
	sum := sha256.Sum256([]byte(input))
	return fmt.Sprintf("%s-%x", s.named(what), sum[:4])
}

// lookUp gets answers that have stand-ins already.
func (s *standIns) lookUp(apiVersion, kindName, namespace, name string) (map[string]any, error) {
	found, err := s.lookup(apiVersion, kindName, namespace, name)
	if s.areUsed = s.areUsed || len(found) > 0; err != nil || !s.varies {
		return found, err
	}
	text, err := json.Marshal(found)
	if err != nil {
		return nil, err
	}
	// The prefix fills whole groups of base64, so it is found in a Secret's data too.
	for _, form := range []func(string) string{func(plain string) string { return plain }, encoded} {
		text = bytes.ReplaceAll(text, []byte(form(kustomize.StandInPrefix)), []byte(form(kustomize.StandInPrefix+"other-")))
	}
	var other map[string]any
	err = json.Unmarshal(text, &other)
	return other, err
}

func encoded(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func sortedKeys(dicts ...map[string]any) []string {
	keys := []string{}
	for _, dict := range dicts {
		keys = append(keys, slices.Sorted(maps.Keys(dict))...)
	}
	return keys
}

func sortedValues(dict map[string]any) []any {
	values := []any{}
	for _, key := range sortedKeys(dict) {
		values = append(values, dict[key])
	}
	return values
}

// isAboutStandIns reports whether a misfit might go away with the true values.
func isAboutStandIns(misfit *jsonschema.ValidationError, values map[string]any) bool {
	isExcused := func(cause *jsonschema.ValidationError) bool { return isAboutStandIns(cause, values) }
	switch misfit.ErrorKind.(type) {
	case *kind.AnyOf, *kind.OneOf:
		return slices.ContainsFunc(misfit.Causes, isExcused)
	case *kind.AdditionalProperties:
		return strings.Contains(misfit.Error(), kustomize.StandInPrefix)
	}
	if len(misfit.Causes) > 0 {
		return !slices.ContainsFunc(misfit.Causes, func(cause *jsonschema.ValidationError) bool { return !isExcused(cause) })
	}
	var value any = values
	for _, step := range misfit.InstanceLocation {
		switch within := value.(type) {
		case map[string]any:
			value = within[step]
		case []any:
			i, _ := strconv.Atoi(step) // The validator has found it there.
			value = within[i]
		}
	}
	text, _ := value.(string)
	return strings.Contains(text, kustomize.StandInPrefix)
}
