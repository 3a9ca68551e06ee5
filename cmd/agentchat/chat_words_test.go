package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var chatWords = regexp.MustCompile("(?i)this chat|(^|[ `(])/(help|new|resume|name|retry|undo|edit|model|compact|" +
	`usage|show|copy|export|context|trace|tools|call|flow|resources|mcp|guard|trust|exit)\b`)

// onlyInAChat are the texts that only a slash command or a ! leads to, and those whose /mcp is a URL's path.
var onlyInAChat = []string{
	"in this chat: ", "/guard lists them", "send a message, or drop them with /new", "/edit needs a terminal",
	"the model has called no tool in this chat", "there is no call %d: this chat has %s", "/exit",
	"/show alone shows the latest", "/mcp", "POST /mcp", "check the URL's path, which often ends in /mcp or /sse",
	" · /show %d", // only a chat numbers its calls
}

func TestWordsOfTheChatGoThroughInChat(t *testing.T) {
	err := filepath.WalkDir("../../internal", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == "repl" {
			return fs.SkipDir
		}
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		var forTheChat ast.Node
		ast.Inspect(file, func(node ast.Node) bool {
			if node == forTheChat {
				return false
			}
			if call, isCall := node.(*ast.CallExpr); isCall && slices.Contains(names(call.Fun), "locale.InChat") {
				forTheChat = call.Args[0]
			}
			if text := constantText(node); chatWords.MatchString(text) && !slices.Contains(onlyInAChat, text) {
				t.Errorf("%s: %q needs locale.InChat, and a wording for elsewhere", path, text)
			}
			return true
		})
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
