package demo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"
	"golang.org/x/text/width"

	"agentchat/internal/tools"
)

const (
	maxExpression = 1000 // bytes
	maxBits       = 4096 // of a numerator or denominator: about 1,200 digits
	grammar       = "numbers, parentheses, + - * / % ^ and sqrt, abs, round, floor, ceil, min, max"
)

var (
	errNotArithmetic = errors.New("only arithmetic is allowed: " + grammar)
	errByZero        = errors.New("division by zero")
	errRange         = errors.New("a number is too large or too small to hold; use smaller numbers")
)

type calculateArgs struct {
	Expression string `json:"expression" jsonschema:"For example (2 + 3) * 4"`
}

// Calculate returns the calculate tool.
func Calculate() *tools.Tool {
	return tools.Define("calculate", "Work out arithmetic: "+grammar+".", tools.Hints{ReadOnly: true},
		func(_ context.Context, args calculateArgs) tools.Result {
			result, err := calculate(args.Expression)
			if err != nil {
				return tools.Failf("%v", err)
			}
			return tools.Data(map[string]json.Number{"result": json.Number(result)})
		})
}

// calculate uses expr's parser, and fractions in place of its evaluator, whose integers wrap around
// in silence and for which 0.1 + 0.2 is not 0.3.
func calculate(expression string) (string, error) {
	if len(expression) > maxExpression {
		return "", fmt.Errorf("the expression is over %d bytes; work it out in parts", maxExpression)
	}
	expression = width.Fold.String(expression)
	expression = strings.NewReplacer("×", "*", "÷", "/", "−", "-").Replace(expression)
	if strings.Contains(expression, "//") || strings.Contains(expression, "/*") {
		return "", errNotArithmetic // expr would take the rest for a comment
	}
	tree, err := parser.Parse(expression)
	if err != nil {
		return "", fmt.Errorf("%w\n%w", err, errNotArithmetic)
	}
	value, err := evaluate(tree.Node)
	if err != nil {
		return "", err
	}
	return formatNumber(value)
}

// formatNumber gives every digit if they are few enough, and else the nearest float.
func formatNumber(value *big.Rat) (string, error) {
	if value.IsInt() {
		return value.Num().String(), nil
	}
	if digits, exact := value.FloatPrec(); exact && digits <= 30 {
		return value.FloatString(digits), nil
	}
	nearest, _ := value.Float64()
	if nearest == 0 || math.IsInf(nearest, 0) {
		return "", errRange
	}
	return strconv.FormatFloat(nearest, 'g', -1, 64), nil
}

func evaluate(node ast.Node) (*big.Rat, error) {
	switch n := node.(type) {
	case *ast.IntegerNode:
		return big.NewRat(int64(n.Value), 1), nil
	case *ast.FloatNode:
		return fraction(n.Value)
	case *ast.UnaryNode:
		return apply(n.Operator, &ast.IntegerNode{}, n.Node)
	case *ast.BinaryNode:
		return apply(n.Operator, n.Left, n.Right)
	case *ast.BuiltinNode:
		return apply(n.Name, n.Arguments...)
	case *ast.CallNode:
		return apply(n.Callee.String(), n.Arguments...)
	}
	return nil, errNotArithmetic
}

func apply(name string, operands ...ast.Node) (result *big.Rat, err error) {
	values := make([]*big.Rat, len(operands))
	for i, operand := range operands {
		values[i], err = evaluate(operand)
		if err != nil {
			return nil, err
		}
	}
	switch {
	case name == "min" && len(values) > 0:
		return slices.MinFunc(values, (*big.Rat).Cmp), nil
	case name == "max" && len(values) > 0:
		return slices.MaxFunc(values, (*big.Rat).Cmp), nil
	case len(values) == 1:
		result, err = unary(name, values[0])
	case len(values) == 2:
		result, err = binary(name, values[0], values[1])
	default:
		err = errNotArithmetic
	}
	if err == nil && bits(result) > maxBits {
		return nil, errRange
	}
	return result, err
}

func unary(name string, x *big.Rat) (*big.Rat, error) {
	switch name {
	case "abs":
		return x.Abs(x), nil
	case "sqrt":
		return power(x, big.NewRat(1, 2))
	case "floor":
		return floor(x), nil
	case "ceil":
		return x.Neg(floor(x.Neg(x))), nil
	case "round":
		return round(x, 0), nil
	}
	return nil, errNotArithmetic
}

func binary(name string, x, y *big.Rat) (*big.Rat, error) {
	if (name == "/" || name == "%") && y.Sign() == 0 {
		return nil, errByZero
	}
	switch name {
	case "+":
		return x.Add(x, y), nil
	case "-":
		return x.Sub(x, y), nil
	case "*":
		return x.Mul(x, y), nil
	case "/":
		return x.Quo(x, y), nil
	case "%": // the remainder has the sign of x, as in Go, C and JavaScript
		times := new(big.Rat).Quo(x, y)
		times.SetInt(new(big.Int).Quo(times.Num(), times.Denom()))
		return x.Sub(x, times.Mul(times, y)), nil
	case "^", "**":
		return power(x, y)
	case "round":
		if !y.IsInt() || y.Sign() < 0 || y.Cmp(big.NewRat(30, 1)) > 0 {
			return nil, errors.New("round takes 0 to 30 decimal places")
		}
		return round(x, int(y.Num().Int64())), nil
	}
	return nil, errNotArithmetic
}

// power is exact for a whole exponent, as far as maxBits allows.
func power(x, y *big.Rat) (*big.Rat, error) {
	if x.Sign() == 0 && y.Sign() < 0 {
		return nil, errByZero
	}
	base, _ := x.Float64()
	exponent, _ := y.Float64()
	if y.IsInt() && math.Abs(exponent)*float64(bits(x)-1) <= maxBits {
		n := new(big.Int).Abs(y.Num())
		exact := new(big.Rat).SetFrac(new(big.Int).Exp(x.Num(), n, nil), new(big.Int).Exp(x.Denom(), n, nil))
		if y.Sign() < 0 {
			exact.Inv(exact)
		}
		if bits(exact) <= maxBits {
			return exact, nil
		}
	}
	nearest := math.Pow(base, exponent)
	if nearest == 0 && x.Sign() != 0 {
		return nil, errRange
	}
	return fraction(nearest)
}

// fraction reads f as the decimal that a person would have written for it.
func fraction(f float64) (*big.Rat, error) {
	if math.IsNaN(f) {
		return nil, errors.New("the result is not a real number")
	}
	if exact, ok := new(big.Rat).SetString(strconv.FormatFloat(f, 'g', -1, 64)); ok {
		return exact, nil
	}
	return nil, errRange
}

func floor(x *big.Rat) *big.Rat { return new(big.Rat).SetInt(new(big.Int).Div(x.Num(), x.Denom())) }

// round rounds halves away from zero.
func round(x *big.Rat, places int) *big.Rat {
	rounded, _ := new(big.Rat).SetString(x.FloatString(places))
	return rounded
}

func bits(x *big.Rat) int { return max(x.Num().BitLen(), x.Denom().BitLen()) }
