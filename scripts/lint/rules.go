//go:build ruleguard

// Package lint holds the style rules that golangci-lint's own checks lack. Its gocritic check loads them.
package lint

import "github.com/quasilyte/go-ruleguard/dsl"

func actionInHeader(m dsl.Matcher) {
	m.Match(`if $init; $_ { $*_ }`, `if $init; $_ { $*_ } else { $*_ }`, `if $init; $_ { $*_ } else if $*_ { $*_ }`).
		Where(!m["init"].Text.Matches(`^[\w, ]+ := `)).
		At(m["init"]).
		Report("give this action a statement of its own, before the if")
}

func severalAssignments(m dsl.Matcher) {
	m.Match(`$_, $*_ = $_, $_, $*_`, `$_, $*_ := $_, $_, $*_`).
		Report("assign one value in each statement")
}
