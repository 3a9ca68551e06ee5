package shellline

import (
	"slices"
	"strings"
	"testing"
)

func texts(commands []Command) (all []string) {
	for _, command := range commands {
		all = append(all, command.Text)
	}
	return all
}

func TestBash(t *testing.T) {
	for source, want := range map[string]struct {
		commands      string
		plain, opaque bool
	}{
		`git status`:                     {"git status", true, false},
		"a; b && c | d &\ne # f":         {"a,b,c,d,e", true, false},
		`echo 'a; b' "$HOME ${USER}" \;`: {`echo 'a; b' "$HOME ${USER}" \;`, true, false},
		`A=1 go test 2>&1 >/dev/null`:    {"A=1 go test", true, false},
		`a > out`:                        {"a", false, false},
		`a >&out`:                        {"a", false, false},
		`a < in`:                         {"a", false, false},
		"a \"$(b)\"":                     {`a "$(b)",b`, false, false},
		"a `b`":                          {"a `b`,b", false, false},
		`a <(b)`:                         {"a <(b),b", false, false},
		`a ${x:=y}`:                      {"a ${x:=y}", false, false},
		`a $((x))`:                       {"a $((x))", false, false},
		"a <<E\n$(b)\nE":                 {"a,b", false, false},
		`f() { a; }`:                     {"a", false, false},
		`sh -c 'a; b'`:                   {`sh -c 'a; b'`, false, false},
		`sh build.sh`:                    {`sh build.sh`, true, false},
		`$x -rf`:                         {"$x -rf", false, true},
		`$'\x72m' a`:                     {`$'\x72m' a`, false, true},
		`eval "$x"`:                      {`eval "$x"`, false, true},
	} {
		line, err := ParseBash(source)
		if got := strings.Join(texts(line.Commands), ","); err != nil || got != want.commands || line.Plain != want.plain || line.Opaque != want.opaque {
			t.Errorf("%s: got %+v, %v", source, line, err)
		}
	}
	for _, source := range []string{`echo "open`, `a &&`, strings.Repeat("(", maxLine+1)} {
		if _, err := ParseBash(source); err == nil {
			t.Errorf("%.20s was parsed", source)
		}
	}
}

func TestHiddenCommandsAreFound(t *testing.T) {
	for _, source := range []string{`"r"m  'x'`, `\rm x`, `/bin/rm x`, `A=1 rm x`, `sudo -u me env A=1 rm x`, `sudo bash -lc 'a; rm x'`, `eval rm x`, `if a; then rm x; fi`} {
		line, err := ParseBash(source)
		isIt := func(c Command) bool { return slices.Contains(c.Spellings(), "rm x") }
		if err != nil || !slices.ContainsFunc(slices.Concat(line.Commands, line.Wrapped), isIt) {
			t.Errorf("%s: got %+v, %v", source, line, err)
		}
	}
}

func TestDepthIsLimitedAndLengthIsNot(t *testing.T) {
	deep, _ := ParseBash(strings.Repeat("a $(", 200) + "b" + strings.Repeat(")", 200))
	long, _ := ParseBash(strings.Repeat("a 'b' ${c} 2>&1 && d # e\n", 5000))
	if !deep.Opaque || !long.Plain || len(long.Commands) != 10000 {
		t.Errorf("deep is opaque: %v; long is plain: %v", deep.Opaque, long.Plain)
	}
}

func TestOperands(t *testing.T) {
	line, _ := ParseBash(`F=a cat .e"n"v b\ c >d`)
	if want := []string{"a", ".env", "b c", "d"}; !slices.Equal(line.Operands, want) {
		t.Errorf("got %q", line.Operands)
	}
}

func TestCmd(t *testing.T) {
	for source, plain := range map[string]bool{`dir "C:\My Files"`: true, `echo a & del b`: false, `echo "a & b"`: false, `echo %X%`: false, `echo a > b`: false} {
		if line := ParseCmd(source); line.Plain != plain {
			t.Errorf("%s: got %+v", source, line)
		}
	}
	if got := texts(ParseCmd(`echo a && del b`).Commands); !slices.Equal(got, []string{"echo a", "del b"}) {
		t.Errorf("got %q", got)
	}
}
