package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"agentchat/internal/base/locale"
	"agentchat/internal/term"
)

// translatedArgument says which argument of a function or a method is translated.
var translatedArgument = map[string]int{
	"locale.T": 0, "locale.Sprintf": 0, "Translate": 0, "c.translate": 0, "c.note": 0, "c.say": 0, "c.list": 1,
	"Busy": 0, "remark": 0, "Confirm": 2,
}

// words holds the texts that need a translation, and all the others that the program has.
type words struct{ needed, present map[string]bool }

func TestCatalogueIsCompleteAndCurrent(t *testing.T) {
	w := words{map[string]bool{}, map[string]bool{}}
	w.addHelp(rootCommand(streams{out: io.Discard, err: io.Discard}))
	for _, folder := range []string{".", "../../internal"} {
		if err := filepath.WalkDir(folder, w.addFile); err != nil {
			t.Fatal(err)
		}
	}
	catalogue, err := locale.Catalogue()
	if err != nil {
		t.Error(err)
	}
	for english := range w.needed {
		if english != "" && english != "%s" && catalogue[english] == "" {
			t.Errorf("internal/base/locale/zh lacks: %s", strings.ReplaceAll(english, "\n", `\n`))
		}
	}
	for english := range catalogue {
		if !w.needed[english] && !w.present[english] {
			t.Errorf("internal/base/locale/zh has a stale entry: %s", english)
		}
	}
}

func (w words) addHelp(cmd *cobra.Command) {
	cmd.InitDefaultVersionFlag()
	if cmd.HasParent() {
		w.needed[cmd.Short] = true
	}
	for _, paragraph := range aboutParagraphs(cmd) {
		if !isIndented(paragraph) {
			w.needed[oneLine(paragraph)] = true
		}
	}
	for _, section := range append(commandSections(cmd), flagSections(cmd)...) {
		w.needed[section.heading] = true
	}
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden {
			w.needed[flag.Usage] = true
		}
	})
	for _, child := range cmd.Commands() {
		if !child.Hidden {
			w.addHelp(child)
		}
	}
}

func (w words) addFile(path string, _ fs.DirEntry, err error) error {
	if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
		return err
	}
	file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
	if err != nil {
		return err
	}
	for node := range ast.Preorder(file) {
		w.present[constantText(node)] = true
		w.needed[constantText(translatedPart(node))] = true
		if call, isCall := node.(*ast.CallExpr); isCall && slices.Contains(names(call.Fun), "counted") {
			w.needed["%d "+constantText(call.Args[1])+"s"] = true
		}
	}
	return nil
}

// translatedPart returns the part of node that is translated before it is shown, or nil.
func translatedPart(node ast.Node) ast.Node {
	switch node := node.(type) {
	case *ast.CallExpr:
		for _, name := range names(node.Fun) {
			if i, found := translatedArgument[name]; found && i < len(node.Args) {
				return node.Args[i]
			}
		}
	case *ast.KeyValueExpr:
		key := names(node.Key)
		if slices.Contains(key, "Prompt") || slices.Contains(key, "help") {
			return node.Value
		}
	case *ast.CompositeLit:
		if slices.Contains(names(node.Type), "Choice") && len(node.Elts) >= 2 {
			if label, isKeyed := node.Elts[1].(*ast.KeyValueExpr); isKeyed {
				return label.Value
			}
			return node.Elts[1]
		}
	}
	return nil
}

// names returns b and a.b for a.b.
func names(node ast.Node) []string {
	switch node := node.(type) {
	case *ast.Ident:
		return []string{node.Name}
	case *ast.SelectorExpr:
		if owner, isName := node.X.(*ast.Ident); isName {
			return []string{node.Sel.Name, owner.Name + "." + node.Sel.Name}
		}
		return []string{node.Sel.Name}
	}
	return nil
}

// constantText returns the value of a string literal or a sum of them, or "".
func constantText(node ast.Node) string {
	switch node := node.(type) {
	case *ast.BasicLit:
		text, _ := strconv.Unquote(node.Value)
		return text
	case *ast.BinaryExpr:
		left := constantText(node.X)
		right := constantText(node.Y)
		if left != "" && right != "" {
			return left + right
		}
	}
	return ""
}

func TestChineseHelpFitsAndKeepsItsPunctuation(t *testing.T) {
	locale.Follow(func(string) string { return "zh_CN.UTF-8" })
	defer locale.Follow(func(string) string { return "C" })
	var check func(*cobra.Command)
	check = func(cmd *cobra.Command) {
		help := about(cmd) + "\n" + strings.Replace(usage(cmd), cmd.Example, "", 1)
		if !strings.Contains(help, "用法：") {
			t.Errorf("%s is not in Chinese", cmd.CommandPath())
		}
		var flags strings.Builder
		writeSections(&flags, flagSections(cmd))
		for line := range strings.SplitSeq(help+flags.String(), "\n") {
			tooWide := len(term.Wrap(line, helpWidth)) > 1 && !strings.Contains(cmd.Long, line)
			if tooWide || strings.IndexAny(strings.TrimSpace(line), "，。、；：）") == 0 {
				t.Errorf("%s is badly wrapped: %s", cmd.CommandPath(), line)
			}
		}
		for _, child := range cmd.Commands() {
			check(child)
		}
	}
	check(rootCommand(streams{out: io.Discard, err: io.Discard}))
}
