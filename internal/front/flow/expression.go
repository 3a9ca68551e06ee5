package flow

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/compiler"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"

	"agentchat/internal/base/textutil"
)

// callName is the name by which a compiled expression reaches values.call. Nobody can write it.
const callName = "own function"

// An expression is compiled, and knows what it names.
type expression struct {
	source  string
	line    int
	program *vm.Program
	steps   []string
	inputs  []string
	names   []string // other variables
}

type visitor func(*ast.Node)

func (v visitor) Visit(n *ast.Node) { v(n) }

// compile compiles an expression of a flow.
func compile(source string) (*expression, error) { return compileWith(source, (*expression).findNames) }

// A nameFinder notes in an expression what its tree names, and refuses what it may not.
type nameFinder func(*expression, *ast.Node) error

func compileWith(source string, findNames nameFinder) (*expression, error) {
	e := &expression{source: strings.TrimSpace(source)}
	if e.source == "" {
		return nil, errors.New("an expression is empty")
	}
	if len(e.source) > maxExpression {
		return nil, fmt.Errorf("an expression is over the limit of %d bytes", maxExpression)
	}
	if err := e.build(findNames); err != nil {
		return nil, fmt.Errorf("%s: %s", textutil.Brief(e.source, 80), message(err))
	}
	return e, nil
}

// build fills in e from its source.
func (e *expression) build(findNames nameFinder) error {
	tree, err := parser.Parse(e.source)
	if err != nil {
		return err
	}
	// This is only for its check of types, which the rewritten tree would hide.
	if _, err := expr.Compile(e.source, expr.Optimize(false)); err != nil {
		return err
	}
	ast.Walk(&tree.Node, visitor(func(n *ast.Node) {
		if name, ok := (*n).(*ast.IdentifierNode); ok && name.Value == "null" { // JSON's word for nil
			ast.Patch(n, &ast.NilNode{})
		}
	}))
	if err := findNames(e, &tree.Node); err != nil {
		return err
	}
	rewrite(&tree.Node)
	e.program, err = compiler.Compile(tree, nil)
	return err
}

// message leaves out the library's drawing of the source.
func message(err error) string {
	if located, ok := errors.AsType[*file.Error](err); ok {
		return textutil.Brief(located.Message, 300)
	}
	return textutil.Brief(err.Error(), 300)
}

// findNames insists that steps and inputs are named outright, since the graph is drawn from that.
func (e *expression) findNames(root *ast.Node) error {
	bound := []string{"capture"}
	var names []*ast.IdentifierNode
	ast.Walk(root, visitor(func(n *ast.Node) {
		switch n := (*n).(type) {
		case *ast.IdentifierNode:
			names = append(names, n)
		case *ast.VariableDeclaratorNode:
			bound = append(bound, n.Name)
		case *ast.MemberNode:
			base, _ := n.Node.(*ast.IdentifierNode)
			key, _ := n.Property.(*ast.StringNode)
			if base == nil || key == nil {
				return
			}
			switch base.Value {
			case "steps":
				e.steps = append(e.steps, key.Value)
			case "inputs":
				e.inputs = append(e.inputs, key.Value)
			default:
				return
			}
			names = names[:len(names)-1] // base, which was visited just before
		}
	}))
	for _, name := range names {
		if name.Value == "steps" || name.Value == "inputs" {
			return fmt.Errorf("name one of the %s, like %[1]s.name", name.Value)
		}
		if !slices.Contains(bound, name.Value) {
			e.names = append(e.names, name.Value)
		}
	}
	return nil
}

// rewrite sends to values.call what the library would get wrong for JSON: it takes a missing field
// for nil, lets integers overflow, and walks maps in random order.
func rewrite(root *ast.Node) {
	paths := map[*ast.MemberNode]string{}
	optional := map[*ast.MemberNode]bool{}
	allow := func(n ast.Node) {
		if chain, ok := n.(*ast.ChainNode); ok {
			n = chain.Node
		}
		if fallback, ok := n.(*ast.BinaryNode); ok && fallback.Operator == "??" {
			n = fallback.Right // the b of a ?? b ?? c
		}
		for member, ok := n.(*ast.MemberNode); ok; member, ok = member.Node.(*ast.MemberNode) {
			optional[member] = true
		}
	}
	ast.Walk(root, visitor(func(n *ast.Node) {
		switch n := (*n).(type) {
		case *ast.MemberNode:
			paths[n] = n.Node.String()
		case *ast.ChainNode:
			allow(n)
		case *ast.BinaryNode:
			_, comparedToNil := n.Right.(*ast.NilNode)
			if n.Operator == "??" || comparedToNil {
				allow(n.Left)
			}
		}
	}))
	ast.Walk(root, visitor(func(at *ast.Node) {
		send := func(name string, args ...ast.Node) {
			args = append([]ast.Node{&ast.StringNode{Value: name}}, args...)
			ast.Patch(at, &ast.CallNode{Callee: &ast.IdentifierNode{Value: callName}, Arguments: args})
		}
		switch n := (*at).(type) {
		case *ast.MemberNode:
			if !n.Method {
				send("field", n.Node, n.Property, &ast.StringNode{Value: paths[n]}, &ast.BoolNode{Value: optional[n]})
			}
		case *ast.BinaryNode:
			if slices.Contains(exactOperators, n.Operator) {
				send(n.Operator, n.Left, n.Right)
			}
		case *ast.BuiltinNode:
			if slices.Contains(ownBuiltins, n.Name) {
				send(n.Name, n.Arguments...)
			}
		case *ast.CallNode:
			if callee, ok := n.Callee.(*ast.IdentifierNode); ok && callee.Value == "capture" {
				send("capture", n.Arguments...)
			}
		case *ast.MapNode:
			var flat []ast.Node
			for _, pair := range n.Pairs {
				flat = append(flat, pair.(*ast.PairNode).Key, pair.(*ast.PairNode).Value)
			}
			send("object", flat...)
		}
	}))
}

func (e *expression) perItem() bool { return e != nil && len(e.names) > 0 }

func (e *expression) blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("line %d: %s: %s", e.line, textutil.Brief(e.source, 80), message(err))
}

// A scope is what expressions can see at one place.
type scope struct {
	values *values
	inputs map[string]any
	step   func(id string) any
	item   any
	index  int
	result any
}

func (s scope) evaluate(e *expression) (any, error) {
	steps := make(map[string]any, len(e.steps))
	for _, id := range e.steps {
		steps[id] = s.step(id)
	}
	value, err := vm.Run(e.program, map[string]any{
		callName: s.values.call,
		"inputs": s.inputs, "steps": steps, "item": s.item, "index": s.index, "result": s.result,
	})
	return value, e.blame(err)
}

// holds takes only true and false, so that the text "false" cannot pass for true. A nil e holds.
func (s scope) holds(e *expression) (bool, error) {
	if e == nil {
		return true, nil
	}
	value, err := s.evaluate(e)
	if err != nil {
		return false, err
	}
	verdict, err := s.values.truth(value)
	return verdict, e.blame(err)
}

func (v *values) truth(value any) (bool, error) {
	verdict, ok := value.(bool)
	if !ok && value != nil {
		text, _ := v.encode(nil, value)
		return false, fmt.Errorf("it gives %s, which is neither true nor false", textutil.Brief(string(text), 60))
	}
	return verdict, nil
}

// after returns s as expect and undo see it: result, and the step's own name, stand for one call's result.
func (s scope) after(id string, result any) scope {
	others := s.step
	s.result = result
	s.step = func(name string) any {
		if name == id {
			return result
		}
		return others(name)
	}
	return s
}
