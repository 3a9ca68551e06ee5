package schema

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
)

// maxComparisons bounds the work on one pair of schemas, which references can make exponential.
const maxComparisons = 50_000

// A Change is one difference between two versions of something that others call.
type Change struct {
	Place  string // in a schema, a path such as filter.tags[]; "" for the whole
	Text   string
	Breaks bool // a caller that worked may no longer
}

func (c Change) String() string { return c.Place + ": " + c.Text }

// CompareInput compares two schemas of arguments. Taking less breaks callers.
func CompareInput(old, now string) []Change { return compare(old, now, false) }

// CompareOutput compares two schemas of results. Promising less breaks callers.
func CompareOutput(old, now string) []Change { return compare(old, now, true) }

// SameValue reports whether two JSON values are equal, whatever their layout. Either may be missing.
func SameValue(a, b gjson.Result) bool { return sameJSON(a.Raw, b.Raw) }

func compare(old, now string, output bool) []Change {
	if sameJSON(old, now) {
		return nil
	}
	c := &comparison{old: parseDocument(cmp.Or(old, "{}")), now: parseDocument(cmp.Or(now, "{}")), output: output}
	oldShapes := c.old.shapes(shape{c.old.root})
	nowShapes := c.now.shapes(shape{c.now.root})
	var changes []Change
	if output && typeOf(c.old.root) != "object" && c.old.root.Get("type") != nil {
		changes = c.shapes("", oldShapes, nowShapes)
	} else { // an object, whether it says so or not
		changes = c.matched("", "object", oldShapes, nowShapes)
	}
	if c.steps > maxComparisons {
		changes = append(changes, Change{Text: "it changed, and is too large to compare in full", Breaks: true})
	}
	seen := map[Change]bool{}
	return slices.DeleteFunc(changes, func(change Change) bool {
		repeated := seen[change]
		seen[change] = true
		return repeated
	})
}

type comparison struct {
	old, now document
	output   bool
	open     [][2]*rawjson.Node // the pairs that are being compared around this one
	steps    int
}

// value compares what the schemas on each side say of the value at path.
func (c *comparison) value(path string, old, now []*rawjson.Node) (changes []Change) {
	if old == nil && now == nil {
		return nil
	}
	before := c.old.expand(conjunctions, old...)
	after := c.now.expand(conjunctions, now...)
	pair := [2]*rawjson.Node{cmp.Or(old...), cmp.Or(now...)}
	if slices.Contains(c.open, pair) || len(c.open) > maxSchemaDepth {
		return nil
	}
	c.open = append(c.open, pair)
	defer func() { c.open = c.open[:len(c.open)-1] }()
	if firstAt(before, "description").Source().Str != firstAt(after, "description").Source().Str {
		changes = append(changes, Change{path, "its description changed", false})
	}
	changes = append(changes, keywordChange(path, "default", before, after, false)...)
	return append(changes, c.shapes(path, c.old.shapes(old), c.now.shapes(now))...)
}

func (c *comparison) shapes(path string, old, now []shape) (changes []Change) {
	before := typesOf(old)
	after := typesOf(now)
	if !slices.Equal(before, after) {
		breaks := len(without(before, after)) > 0
		if c.output {
			breaks = len(without(after, before)) > 0
		}
		text := fmt.Sprintf("its type was %s, and is now %s", typeList(before), typeList(after))
		changes = append(changes, Change{path, text, breaks})
	}
	for _, kind := range without(before, without(before, after)) {
		changes = append(changes, c.listed(path, kind, taking(old, kind), taking(now, kind))...)
		changes = append(changes, c.matched(path, kind, taking(old, kind), taking(now, kind))...)
	}
	return changes
}

func typeList(kinds []string) string {
	if len(kinds) == len(allTypes) {
		return "any"
	}
	if slices.Contains(kinds, "number") {
		kinds = without(kinds, []string{"integer"})
	}
	return cmp.Or(strings.Join(kinds, "|"), "none")
}

// listed compares the enums and constants of one type.
func (c *comparison) listed(path, kind string, old, now []shape) (changes []Change) {
	before, wasLimited := valuesOf(old, kind)
	after, isLimited := valuesOf(now, kind)
	switch {
	case kind == "null":
	case isLimited && !wasLimited:
		changes = append(changes, Change{path, "it is now limited to " + strings.Join(after, ", "), !c.output})
	case wasLimited && !isLimited:
		changes = append(changes, Change{path, "it is no longer limited to " + strings.Join(before, ", "), false})
	default:
		if lost := without(before, after); len(lost) > 0 {
			changes = append(changes, Change{path, "it can no longer be " + strings.Join(lost, ", "), !c.output})
		}
		if gained := without(after, before); len(gained) > 0 {
			changes = append(changes, Change{path, "it can now also be " + strings.Join(gained, ", "), false})
		}
	}
	return changes
}

// matched compares each old shape with the new one that is nearest to it, since a choice's branches have no names.
func (c *comparison) matched(path, kind string, old, now []shape) (changes []Change) {
	for _, before := range old {
		var nearest []Change
		for i, after := range now {
			c.steps++
			if c.steps > maxComparisons {
				return changes
			}
			found := c.shape(path, kind, before, after)
			if i == 0 || cmp.Or(countBreaks(found)-countBreaks(nearest), len(found)-len(nearest)) < 0 {
				nearest = found
			}
			if len(nearest) == 0 {
				break
			}
		}
		changes = append(changes, nearest...)
	}
	if kind == "object" && len(old) != len(now) {
		text := fmt.Sprintf("its choices went from %d to %d", len(old), len(now))
		changes = append(changes, Change{path, text, false})
	}
	return changes
}

func countBreaks(changes []Change) (n int) {
	for _, change := range changes {
		if change.Breaks {
			n++
		}
	}
	return n
}

var numberLimits = []string{"minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum", "multipleOf"}

// limits are the keywords that narrow each type.
var limits = map[string][]string{
	"string":  {"minLength", "maxLength", "pattern", "format"},
	"number":  numberLimits,
	"integer": numberLimits,
	"array":   {"minItems", "maxItems", "uniqueItems"},
	"object":  {"minProperties", "maxProperties"},
}

func (c *comparison) shape(path, kind string, old, now shape) (changes []Change) {
	for _, keyword := range limits[kind] {
		breaks := !c.output && narrows(keyword, firstAt(old, keyword).Source(), firstAt(now, keyword).Source())
		changes = append(changes, keywordChange(path, keyword, old, now, breaks)...)
	}
	switch kind {
	case "object":
		changes = append(changes, c.object(path, old, now)...)
	case "array":
		changes = append(changes, c.value(path+"[]", valuesAt(old, "items"), valuesAt(now, "items"))...)
		for i := range max(len(firstAt(old, "prefixItems").Children()), len(firstAt(now, "prefixItems").Children())) {
			at := strconv.Itoa(i)
			before := valuesAt(old, "prefixItems", at)
			after := valuesAt(now, "prefixItems", at)
			changes = append(changes, c.value(path+"["+at+"]", before, after)...)
		}
	}
	return changes
}

// narrows reports whether a limit that has changed may refuse what it took.
func narrows(keyword string, old, now gjson.Result) bool {
	switch lower := strings.ToLower(keyword); {
	case !now.Exists() || now.Type == gjson.False || keyword == "format": // a format is only advice
		return false
	case !old.Exists():
		return !slices.Contains([]string{"minLength", "minItems", "minProperties"}, keyword) || now.Num > 0
	case strings.Contains(lower, "min"):
		return now.Num > old.Num
	case strings.Contains(lower, "max"):
		return now.Num < old.Num
	}
	return true
}

func keywordChange(path, keyword string, old, now shape, breaks bool) []Change {
	before := firstAt(old, keyword).Source()
	after := firstAt(now, keyword).Source()
	if SameValue(before, after) {
		return nil
	}
	text := fmt.Sprintf("its %s was %s, and is now %s",
		keyword, cmp.Or(before.Raw, "unset"), cmp.Or(after.Raw, "unset"))
	return []Change{{path, text, breaks}}
}

func (c *comparison) object(path string, old, now shape) (changes []Change) {
	wasRequired := requiredBy(old)
	isRequired := requiredBy(now)
	before := namesOf(c.old.properties(old), wasRequired)
	after := namesOf(c.now.properties(now), isRequired)
	for _, name := range before {
		inner := join(path, name)
		was := slices.Contains(wasRequired, name)
		is := slices.Contains(isRequired, name)
		switch {
		case !slices.Contains(after, name):
			changes = append(changes, Change{inner, "removed", true})
			continue
		case is && !was:
			changes = append(changes, Change{inner, "it is now required", !c.output})
		case was && !is:
			changes = append(changes, Change{inner, "it is now optional", c.output})
		}
		within := c.value(inner, valuesAt(old, "properties", name), valuesAt(now, "properties", name))
		changes = append(changes, within...)
	}
	for _, name := range without(after, before) {
		if slices.Contains(isRequired, name) && !c.output {
			changes = append(changes, Change{join(path, name), "added, and required", true})
		} else {
			changes = append(changes, Change{join(path, name), "added", false})
		}
	}
	const others = "additionalProperties"
	oldOthers := firstAt(old, others).Source()
	nowOthers := firstAt(now, others).Source()
	if oldOthers.IsObject() || nowOthers.IsObject() && oldOthers.Type != gjson.False {
		return append(changes, c.value(join(path, "*"), valuesAt(old, others), valuesAt(now, others))...)
	}
	// Callers send what is declared, unless the object was a free-form one.
	wasFreeForm := oldOthers.Type == gjson.True || path != "" && len(before) == 0
	breaks := !c.output && wasFreeForm && nowOthers.Raw == "false"
	return append(changes, keywordChange(path, others, old, now, breaks)...)
}

func namesOf(properties []*rawjson.Node, required []string) (names []string) {
	for _, property := range properties {
		names = append(names, property.Key)
	}
	return append(names, without(required, names)...)
}
