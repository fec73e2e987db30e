package kustomize

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/envsubst"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/lockstep-gitops/lockstep/kustomize/internal/limit"
)

const (
	substituteKey = "kustomize.toolkit.fluxcd.io/substitute"
	optOutHint    = "annotate the object with " + substituteKey + ": disabled"
	escapeHint    = "to keep a placeholder, write $${...} or " + optOutHint
)

var variableName = regexp.MustCompile(`^[_A-Za-z][_A-Za-z0-9]*$`)

// substituter fills placeholders from its variables. A nil one changes nothing.
type substituter struct {
	*Substitution

	values map[string]string
	// secret names the variables whose values are secret.
	secret []string
	limits limit.Set
	// added is the most bytes that the objects so far may have gained.
	added int64
}

func newSubstituter(s *Substitution, secret []string, limits limit.Set) (*substituter, error) {
	if s == nil || len(s.Variables)+len(s.Withheld) == 0 && !s.Always && !s.WithholdUndefined {
		return nil, nil
	}
	variables := make(map[string]string, len(s.Variables))
	for _, name := range slices.Sorted(maps.Keys(s.Variables)) {
		if !variableName.MatchString(name) {
			return nil, fmt.Errorf("variable name %q is invalid: use letters, digits and _, and start with no digit", name)
		}
		variables[name] = strings.ReplaceAll(s.Variables[name], "\n", "")
	}
	return &substituter{Substitution: s, values: variables, secret: secret, limits: limits}, nil
}

func (s *substituter) withholds(name string) bool {
	_, defined := s.values[name]
	return slices.Contains(s.Withheld, name) || !defined && s.WithholdUndefined
}

func (s *substituter) lookUp(name string) (string, bool) {
	if s.withholds(name) {
		// Lower case and dashes suit the most fields.
		return StandInPrefix + strings.ToLower(strings.ReplaceAll(name, "_", "-")), true
	}
	value, found := s.values[name]
	return value, found
}

// warn tells of what substitute is about to do to an object, and its author may not expect.
func (s *substituter) warn(object Object, asJSON []byte) *remark {
	if s == nil || !bytes.Contains(asJSON, []byte("$$")) || optsOut(object.Unstructured) {
		return nil
	}
	return object.warnOfLostDollar()
}

// substitute works on the object's YAML text, as Flux does, so that a value
// can become a number, a list or a map. It returns the placeholders that did, each with
// what a message may call it.
func (s *substituter) substitute(object *Object, asJSON []byte) (map[string]string, error) {
	if s == nil || !bytes.ContainsRune(asJSON, '$') || optsOut(object.Unstructured) {
		return nil, nil
	}
	text, err := yaml.JSONToYAML(asJSON)
	if err != nil {
		return nil, errors.New("cannot be written as YAML")
	}
	if err := s.checkGrowth(string(text)); err != nil {
		return nil, err
	}
	template, err := envsubst.Parse(string(text))
	if err != nil {
		return nil, fmt.Errorf("%w; %s", object.explainInvalid(err), escapeHint)
	}
	var used []string
	var last string
	filled, err := template.Execute(func(name string) (string, bool) {
		value, found := s.lookUp(name)
		if last = name; found && !slices.Contains(used, name) {
			used = append(used, name)
		}
		return value, found
	})
	if err != nil {
		return nil, fmt.Errorf("%w; %s", &remark{object.explainUndefined(last, err).Error(), object.lineUsing(last)}, escapeHint)
	}
	if err := s.checkAliases(filled); errors.Is(err, limit.ErrExceeded) {
		return nil, err
	} else if err != nil {
		return nil, s.findBadVariable(template, used)
	}
	content, ok := parseObject(filled)
	if !ok {
		return nil, s.findBadVariable(template, used)
	}
	placeholders := object.quote(retyped(object.Object, content))
	if slices.ContainsFunc(used, func(name string) bool { return slices.Contains(s.secret, name) }) {
		object.markSecret(fieldsUsing(s.secret, "", object.Object)...)
	}
	object.Object, object.Incomplete = content, object.Incomplete || slices.ContainsFunc(used, s.withholds)
	return placeholders, nil
}

// findBadVariable finds the variable that breaks an object by putting the real values in
// one by one. The parser's own message is of no use: it quotes the value.
func (s *substituter) findBadVariable(template *envsubst.Template, used []string) error {
	trial := maps.Clone(s.values)
	for _, name := range used {
		trial[name] = "harmless"
	}
	parses := func() bool {
		filled, err := template.Execute(func(name string) (string, bool) {
			value, found := trial[name]
			return value, found
		})
		if err != nil || s.checkAliases(filled) != nil {
			return false
		}
		_, ok := parseObject(filled)
		return ok
	}
	if parses() {
		for _, name := range used {
			if trial[name], _ = s.lookUp(name); !parses() {
				return fmt.Errorf("the value of variable %q is not valid YAML where it is used; "+
					"if it fills a whole field, make quotes part of the value", name)
			}
		}
	}
	return errors.New("no valid object is left after substitution; check the placeholders' defaults")
}

func parseObject(text string) (map[string]any, bool) {
	asJSON, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		return nil, false
	}
	var object unstructured.Unstructured
	err = json.Unmarshal(asJSON, &object.Object)
	return object.Object, err == nil && object.GetKind() != "" && object.GetName() != ""
}

func optsOut(object *unstructured.Unstructured) bool {
	return slices.ContainsFunc([]string{"labels", "annotations"}, func(field string) bool {
		value, _, err := unstructured.NestedString(object.Object, "metadata", field, substituteKey)
		return err == nil && value == "disabled"
	})
}
