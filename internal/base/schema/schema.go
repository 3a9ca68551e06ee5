// Package schema does all that agentchat does with JSON Schema: it validates values, derives a schema from a struct,
// and rewrites a server's schema into one that providers take.
package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"agentchat/internal/base/textutil"
)

// A Schema is compiled, and safe for concurrent use.
type Schema struct{ compiled *jsonschema.Schema }

// Compile checks a schema against its draft. Numbers stay exact, and no reference is fetched.
func Compile(raw json.RawMessage) (*Schema, error) {
	const name = "mem:///schema.json"
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(raw))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	if err := compiler.AddResource(name, document); err != nil {
		return nil, err
	}
	compiled, err := compiler.Compile(name)
	if err != nil {
		return nil, err
	}
	return &Schema{compiled}, nil
}

// Validate returns nil if value fits the schema. For JSON that does not fit, the error is Violations.
func (s *Schema) Validate(value json.RawMessage) error {
	instance, err := jsonschema.UnmarshalJSON(bytes.NewReader(value))
	if err != nil {
		return fmt.Errorf("not valid JSON: %w", err)
	}
	err = s.compiled.Validate(instance)
	failure, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return err
	}
	found := violations(failure, false)
	// The library walks a Go map, so its order changes from run to run.
	slices.SortStableFunc(found, func(a, b Violation) int { return slices.Compare(a.Path, b.Path) })
	return found
}

// A Violation is one way in which a value does not fit.
type Violation struct {
	Path   []string // the keys and indexes that lead to the part at fault
	Reason string
	// Structural says that the part's type or keys are wrong, whatever is inside it.
	Structural bool
	// Conditional says that the rule is under a "then" or an "else", and so depends on other parts.
	Conditional bool
}

func (v Violation) String() string {
	if len(v.Path) == 0 {
		return v.Reason
	}
	return strings.Join(v.Path, ".") + ": " + v.Reason
}

// Violations is the error of a value that does not fit. Its text is one line with the first few reasons.
type Violations []Violation

func (all Violations) Error() string {
	const most, longest = 5, 300
	var reasons []string
	for _, v := range all[:min(len(all), most)] {
		reasons = append(reasons, textutil.Brief(v.String(), longest))
	}
	if len(all) > most {
		reasons = append(reasons, fmt.Sprintf("and %d more", len(all)-most))
	}
	return strings.Join(reasons, "; ")
}

// violations flattens the library's tree of failures.
func violations(failure *jsonschema.ValidationError, conditional bool) (found Violations) {
	keywords := strings.Split(failure.SchemaURL, "/")
	conditional = conditional || slices.Contains(keywords, "then") || slices.Contains(keywords, "else")
	for _, cause := range failure.Causes {
		found = append(found, violations(cause, conditional)...)
	}
	v := Violation{Path: failure.InstanceLocation, Conditional: conditional}
	v.Reason = failure.ErrorKind.LocalizedString(message.NewPrinter(language.English))
	switch fault := failure.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		return found
	case *kind.Type:
		v.Structural = true
	case *kind.Required:
		v.Structural = true
		v.Reason = "missing " + properties(fault.Missing)
	case *kind.AdditionalProperties:
		v.Structural = true
		v.Reason = "unknown " + properties(slices.Sorted(slices.Values(fault.Properties)))
	case *kind.AnyOf, *kind.OneOf:
		if len(found) > 0 {
			v.Reason = "fits none of its choices"
		}
	}
	if len(found) > 0 {
		v.Reason += " (" + found.Error() + ")"
	}
	return Violations{v}
}

func properties(names []string) string {
	if len(names) == 1 {
		return "property " + strconv.Quote(names[0])
	}
	var quoted []string
	for _, name := range names {
		quoted = append(quoted, strconv.Quote(name))
	}
	return "properties " + strings.Join(quoted, ", ")
}
