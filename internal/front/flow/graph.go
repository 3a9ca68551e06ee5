package flow

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/textutil"
)

// label says what s does and when.
func (f *Flow) label(s *step) string {
	parts := []string{s.id + ": " + s.action.name()}
	if s.forEach != nil {
		each := textOf(s.forEach.JSON())
		if e := f.templates[s.forEach].whole(); e != nil {
			each = e.source
		}
		parts = append(parts, "for each of "+textutil.Brief(each, 60))
	}
	if s.when != nil {
		parts = append(parts, "if "+textutil.Brief(s.when.source, 60))
	}
	if s.undo != nil {
		parts = append(parts, "undo with "+s.undo.name())
	}
	return textutil.Brief(strings.Join(parts, ", "), 300)
}

// Graph draws the steps for a terminal, from top to bottom. A line runs down from each step to those that need it.
func (f *Flow) Graph() string {
	const maxLanes = 40
	var out strings.Builder
	var lanes []*step // whose line is in each column
	open := make([]int, len(f.steps))
	order := f.sorted()
	for _, s := range order {
		joins := make([]bool, len(lanes)+1)
		for i, from := range lanes {
			joins[i] = from != nil && slices.Contains(s.needs, from)
			if joins[i] {
				open[from.position]--
				if open[from.position] == 0 {
					lanes[i] = nil
				}
			}
		}
		// A step takes over a line that ends at it, or else the first free column.
		at := slices.Index(append(slices.Clip(lanes), nil), nil)
		for i, from := range slices.Backward(lanes) {
			if from == nil && joins[i] {
				at = i
			}
		}
		if at == maxLanes {
			return f.list(order)
		}
		if at == len(lanes) {
			lanes = append(lanes, nil)
		}
		out.WriteString(row(lanes, joins, at) + f.label(s) + "\n")
		open[s.position] = len(s.dependents)
		if open[s.position] > 0 {
			lanes[at] = s
		}
		for len(lanes) > 0 && lanes[len(lanes)-1] == nil {
			lanes = lanes[:len(lanes)-1]
		}
	}
	return out.String()
}

// row draws a step in column at, with a line across to each column that joins it.
func row(lanes []*step, joins []bool, at int) (row string) {
	joins[at] = true
	first := slices.Index(joins, true)
	last := at
	for i, joined := range joins {
		if joined {
			last = i
		}
	}
	for i, lane := range lanes {
		shapes := []rune("│││") // at the left end, between the ends, at the right end
		switch {
		case i == at:
			shapes = []rune("●●●")
		case joins[i] && lane != nil:
			shapes = []rune("├┼┤")
		case joins[i]:
			shapes = []rune("╰┴╯")
		case lane == nil:
			shapes = []rune(" ─ ")
		}
		switch {
		case i < first || i >= last:
			row += string(shapes[2]) + " "
		case i == first:
			row += string(shapes[0]) + "─"
		default:
			row += string(shapes[1]) + "─"
		}
	}
	return row
}

// list stands in for a drawing that would be too wide to read.
func (f *Flow) list(order []*step) string {
	var out strings.Builder
	for _, s := range order {
		out.WriteString("● " + f.label(s) + s.needsLabel() + "\n")
	}
	return out.String()
}

func (s *step) needsLabel() string {
	if len(s.needs) == 0 {
		return ""
	}
	ids := make([]string, len(s.needs))
	for i, need := range s.needs {
		ids[i] = need.id
	}
	return ", after " + strings.Join(ids, " and ")
}

// Mermaid returns the graph as a Mermaid flowchart. An arrow into a step with a condition is dotted.
func (f *Flow) Mermaid() string {
	entities := strings.NewReplacer(
		"#", "#35;", `"`, "#quot;", "<", "#lt;", ">", "#gt;", "&", "#amp;", "`", "#96;", "%", "#37;",
	)
	var out strings.Builder
	out.WriteString("flowchart TD\n")
	for _, s := range f.steps {
		fmt.Fprintf(&out, "  s%d[\"%s\"]\n", s.position+1, entities.Replace(f.label(s)))
	}
	for _, s := range f.steps {
		arrow := "-->"
		if s.when != nil {
			arrow = "-.->"
		}
		for _, need := range s.needs {
			fmt.Fprintf(&out, "  s%d %s s%d\n", need.position+1, arrow, s.position+1)
		}
	}
	return out.String()
}

// Plan lists the calls that a run would make, with the arguments that the inputs settle filled in.
func (f *Flow) Plan(inputs Inputs, options Options) string {
	known := newRun(f, &Journal{inputs: inputs}, options).scope
	fill := func(t *template) (json.RawMessage, error) {
		needsRun := func(e *expression) bool { return len(e.steps) > 0 || len(e.names) > 0 }
		if !slices.ContainsFunc(t.expressions, needsRun) {
			if raw, err := known.fill(t); err == nil {
				return raw, nil
			}
		}
		return rawjson.Encode(t.source), nil
	}
	var out strings.Builder
	order, _ := f.schedule(options.Table)
	for _, s := range order {
		effect := "asks the model"
		if s.action.tool != nil {
			if tool, err := options.Table.Find(s.action.tool.Text); err == nil {
				effect = tool.Effect()
			}
		}
		args, _ := f.render(s.action.payload(), fill)
		fmt.Fprintf(&out, "%s%s\n  %s %s\n", f.label(s), s.needsLabel(), effect, args)
	}
	return out.String()
}
