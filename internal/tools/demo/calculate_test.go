package demo

import (
	"strings"
	"testing"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/tools"
)

func TestCalculate(t *testing.T) {
	for expression, want := range map[string]string{
		"2 + 3 * 4": "14", "7 / 2": "3.5", "1 / 3": "0.3333333333333333", "0.1 + 0.2": "0.3", "-2 ^ 2": "-4", "2 ** -2": "0.25",
		"9223372036854775807 + 1": "9223372036854775808", "2 ^ 100": "1267650600228229401496703205376", "1e3": "1000",
		"-7 % 3": "-1", "5.5 % 2": "1.5", "sqrt(16)": "4", "sqrt(2)": "1.4142135623730951",
		"round(1.0001 ^ 10000, 4)": "2.7181", "round(2.5)": "3", "round(1.005, 2)": "1.01", "floor(-1.5)": "-2", "ceil(1.2)": "2",
		"abs(-3) + max(1, 5, 2) - min(4, 2)": "6", "（１＋２）×４÷３": "4", "(-1) ^ (10 ^ 20 + 1)": "-1",
	} {
		result := Calculate().Run(t.Context(), tools.Call{Args: rawjson.Encode(calculateArgs{expression})})
		if result.String() != `{"result":`+want+`}` {
			t.Errorf("%s = %s, want %s", expression, result, want)
		}
	}
}

func TestCalculateRefuses(t *testing.T) {
	for want, expressions := range map[string][]string{
		"division by zero": {"1 / 0", "1 % 0", "1.5 / (2 - 2)", "0 ^ -1"},
		"only arithmetic":  {"", "2 +", "7 // 2", `"a" + "b"`, "1..9", "x", "now()", "[1]", "!1", "1 < 2", "let a = 1; a", "1,000"},
		"too large":        {"9 ^ 9 ^ 9", "0.5 ^ 99999", "2 ^ 4000 * 2 ^ 4000", "10 ^ 400 / 3"},
		"not a real":       {"sqrt(-1)"},
		"decimal places":   {"round(1, 1e9)"},
		"in parts":         {strings.Repeat("(", 2000)},
	} {
		for _, expression := range expressions {
			if got, err := calculate(expression); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%.30s = %s, %v; want %s", expression, got, err, want)
			}
		}
	}
}
