package shellline

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A reader gathers a Line from the syntax tree of source.
type reader struct {
	Line
	source   string
	depth    int // of lines within lines
	level    int // in the tree
	programs map[*syntax.Word]bool
}

func parseBash(source string, depth int) (Line, error) {
	file, err := syntax.NewParser().Parse(strings.NewReader(source), "")
	if err != nil {
		return Line{}, err
	}
	r := reader{source: source, depth: depth, programs: map[*syntax.Word]bool{}}
	r.Plain = !strings.ContainsAny(source, "\r\x00") // the parser skips these, and a shell does not
	syntax.Walk(file, r.visit)
	r.Plain = r.Plain && !r.Opaque
	return r.Line, nil
}

// visit lists what is plain, so that syntax which it does not know is not.
func (r *reader) visit(node syntax.Node) bool {
	if node == nil { // the walk leaves a node
		r.level--
		return true
	}
	if r.level == maxDepth {
		r.Opaque = true
		return false
	}
	r.level++
	isPlain := true
	switch node := node.(type) {
	case *syntax.File, *syntax.Stmt, *syntax.BinaryCmd, *syntax.Subshell, *syntax.Block, *syntax.Comment:
	case *syntax.Lit, *syntax.Assign:
	case *syntax.SglQuoted:
		isPlain = !node.Dollar // sh and bash end $'…' at different quotes
	case *syntax.DblQuoted:
		isPlain = !node.Dollar
	case *syntax.ParamExp:
		isPlain = node.Param != nil && strings.Trim(r.text(node), "${}") == node.Param.Value
	case *syntax.Redirect:
		isPlain = r.touchesNoFile(node)
	case *syntax.CallExpr:
		r.addCommand(node)
	case *syntax.DeclClause:
		r.Commands = append(r.Commands, Command{Text: r.text(node), Words: strings.Fields(r.text(node))})
		isPlain = false
	case *syntax.Word:
		if !r.programs[node] {
			r.Operands = append(r.Operands, r.unquote(node.Parts, false))
		}
	default:
		isPlain = false
	}
	r.Plain = r.Plain && isPlain
	return true
}

func (r *reader) addCommand(call *syntax.CallExpr) {
	command := Command{Text: r.text(call)}
	for _, assign := range call.Assigns {
		variable := r.text(assign)
		if assign.Name != nil && assign.Value != nil && !assign.Append {
			variable = assign.Name.Value + "=" + r.unquote(assign.Value.Parts, false)
		}
		command.Variables = append(command.Variables, variable)
	}
	for _, word := range call.Args {
		command.Words = append(command.Words, r.unquote(word.Parts, false))
	}
	r.Commands = append(r.Commands, command)
	if len(call.Args) == 0 {
		return
	}
	r.programs[call.Args[0]] = true
	program := programName(command.Words[0])
	r.Opaque = r.Opaque || program != "[" && strings.ContainsAny(program, "$`*?[{})")
	r.unwrap(command.Words, r.depth)
}

// touchesNoFile is true of 2>&1 and >/dev/null. It is not of &>, after which sh starts another command.
func (r *reader) touchesNoFile(redirect *syntax.Redirect) bool {
	target := redirect.Word.Lit()
	switch redirect.Op {
	case syntax.DplIn, syntax.DplOut:
		return target == "-" || target != "" && strings.Trim(target, "0123456789") == ""
	case syntax.RdrIn, syntax.RdrOut, syntax.AppOut:
		return target == "/dev/null"
	}
	return false
}

func (r *reader) text(node syntax.Node) string {
	end := min(int(node.End().Offset()), len(r.source))
	return r.source[min(int(node.Pos().Offset()), end):end]
}

func (r *reader) unquote(parts []syntax.WordPart, isQuoted bool) string {
	var word strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			word.WriteString(unescape(part.Value, isQuoted))
		case *syntax.SglQuoted:
			if part.Dollar && strings.Contains(part.Value, `\`) {
				word.WriteString(r.text(part))
			} else {
				word.WriteString(part.Value)
			}
		case *syntax.DblQuoted:
			word.WriteString(r.unquote(part.Parts, true))
		default:
			word.WriteString(r.text(part))
		}
	}
	return word.String()
}

func unescape(text string, isQuoted bool) string {
	var plain strings.Builder
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && (!isQuoted || strings.IndexByte("\"\\$`", text[i+1]) >= 0) {
			i++
		}
		plain.WriteByte(text[i])
	}
	return plain.String()
}
