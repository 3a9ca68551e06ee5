package flow

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"
)

// An Assertion is a condition in the flows' language, over names that its user supplies.
type Assertion struct {
	expression *expression
	known      []string
}

// Facts are what an Assertion's names stand for.
type Facts struct {
	Values    map[string]json.RawMessage
	Functions map[string]func(string) (any, error)
}

// A Term is a part of an assertion, and what it gave.
type Term struct {
	Source string
	Value  json.RawMessage
}

// NewAssertion compiles source, which is bare or one whole ${{ }}, and may use only the known names.
func NewAssertion(source string, known []string) (*Assertion, error) {
	e, err := compileWith(unwrap(source), func(e *expression, root *ast.Node) error {
		e.names = freeNames(root)
		for _, name := range e.names {
			if !slices.Contains(known, name) {
				return fmt.Errorf("unknown name %s; use %s, and put text in quotes", name, strings.Join(known, ", "))
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return &Assertion{expression: e, known: known}, nil
}

// ComparedWith returns the literal texts that a tests a field of this name against, with ==, != or in.
func (a *Assertion) ComparedWith(field string) (texts []string) {
	tree, err := parser.Parse(a.expression.source)
	if err != nil {
		return nil
	}
	isField := func(n ast.Node) bool {
		member, ok := n.(*ast.MemberNode)
		return ok && slices.Equal(literalTexts(member.Property), []string{field})
	}
	ast.Walk(&tree.Node, visitor(func(n *ast.Node) {
		test, ok := (*n).(*ast.BinaryNode)
		switch {
		case !ok || !slices.Contains([]string{"==", "!=", "in"}, test.Operator):
		case isField(test.Left):
			texts = append(texts, literalTexts(test.Right)...)
		case isField(test.Right) && test.Operator != "in":
			texts = append(texts, literalTexts(test.Left)...)
		}
	}))
	return texts
}

func literalTexts(n ast.Node) (texts []string) {
	switch n := n.(type) {
	case *ast.StringNode:
		return []string{n.Value}
	case *ast.ArrayNode:
		for _, item := range n.Nodes {
			texts = append(texts, literalTexts(item)...)
		}
	}
	return texts
}

func freeNames(root *ast.Node) (names []string) {
	bound := []string{"capture"}
	ast.Walk(root, visitor(func(n *ast.Node) {
		switch n := (*n).(type) {
		case *ast.IdentifierNode:
			names = append(names, n.Value)
		case *ast.VariableDeclaratorNode:
			bound = append(bound, n.Name)
		}
	}))
	return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(bound, name) })
}

func (a *Assertion) String() string { return a.expression.source }

// Uses reports whether a has name in it.
func (a *Assertion) Uses(name string) bool { return slices.Contains(a.expression.names, name) }

// Check reports whether a holds. If it does not, terms are the values that made it so.
func (a *Assertion) Check(facts Facts) (holds bool, terms []Term, err error) {
	c := checker{values: &values{began: time.Now()}, known: a.known}
	c.names = map[string]any{callName: c.values.call}
	for _, name := range a.expression.names {
		if function := facts.Functions[name]; function != nil {
			c.names[name] = oneText(name, function)
		} else {
			c.names[name] = c.values.decode(facts.Values[name])
		}
	}
	value, err := vm.Run(a.expression.program, c.names)
	if err == nil {
		holds, err = c.values.truth(value)
	}
	if holds {
		return true, nil, nil
	}
	if err != nil {
		err = errors.New(message(err))
	}
	tree, _ := parser.Parse(a.expression.source) // it has compiled
	c.explain(tree.Node)
	return false, c.terms, err
}

func oneText(name string, function func(string) (any, error)) func(...any) (any, error) {
	return func(args ...any) (any, error) {
		if len(args) == 1 {
			if text, ok := args[0].(string); ok {
				return function(text)
			}
		}
		return nil, errors.New(name + " takes one text")
	}
}

// A checker works out the parts of an assertion.
type checker struct {
	values *values
	known  []string
	names  map[string]any
	terms  []Term
}

func (c *checker) evaluate(n ast.Node) (any, error) {
	part, err := NewAssertion(n.String(), c.known)
	if err != nil {
		return nil, err
	}
	return vm.Run(part.expression.program, c.names)
}

// explain notes the operands under n. It passes over the side of an && that holds.
func (c *checker) explain(n ast.Node) {
	switch n := n.(type) {
	case *ast.BinaryNode:
		for _, side := range []ast.Node{n.Left, n.Right} {
			value, _ := c.evaluate(side)
			if value != true || n.Operator != "&&" && n.Operator != "and" {
				c.explain(side)
			}
		}
	case *ast.UnaryNode:
		if inner, ok := n.Node.(*ast.BinaryNode); ok { // here it is the sides that hold that matter
			c.explain(inner.Left)
			c.explain(inner.Right)
		} else {
			c.explain(n.Node)
		}
	case *ast.ConditionalNode:
		c.explain(n.Cond)
		c.explain(n.Exp1)
		c.explain(n.Exp2)
	case *ast.VariableDeclaratorNode:
		c.explain(n.Value)
		c.explain(n.Expr)
	case *ast.BuiltinNode:
		c.note(n)
		if len(n.Arguments) > 0 {
			c.explain(n.Arguments[0])
		}
	default:
		c.note(n)
	}
}

func (c *checker) note(n ast.Node) {
	source := n.String()
	isNoted := slices.ContainsFunc(c.terms, func(t Term) bool { return t.Source == source })
	if isNoted || source == "null" || len(freeNames(&n)) == 0 {
		return
	}
	value, err := c.evaluate(n)
	if err != nil {
		return // the assertion's own error says why
	}
	raw, err := c.values.encode(nil, value)
	if err == nil {
		c.terms = append(c.terms, Term{Source: source, Value: raw})
	}
}
