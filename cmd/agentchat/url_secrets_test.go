package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestNoMessageShowsATokenOfAURLOrAVariable(t *testing.T) {
	const token = "Zq7xW2pL9vK4mT8rB6nY"
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "Cannot POST "+r.URL.String(), http.StatusNotFound)
	}))
	defer site.Close()
	commands := [][]string{
		{"-p", "Go.", "--base-url", "example.com/" + token},
		{"mcp", "list", "--mcp", "KEY=" + token},
		{"mcp", "list", "--mcp", "KEY=" + token + " server 'open"},
		{"mcp", "list", "--mcp", "no-such-program A=" + token + "/x"},
		{"mcp", "list", "--mcp", "MY-KEY=" + token + " server"},
		{"mcp", "list", "--mcp", "no-such-program A=" + token + " " + site.URL + "/" + token},
	}
	withUser := strings.Replace(site.URL, "//", "//"+token+"@", 1)
	for _, address := range []string{site.URL + "/s/" + token + "/v1", site.URL + "/v1?x=" + token, withUser} {
		commands = append(commands,
			[]string{"mcp", "list", "--json", "--mcp", address},
			[]string{"mcp", "login", address},
			[]string{"-p", "Go.", "--json", "--trace", "--wire-log", "wire.log", "--mcp", address},
			[]string{"-p", "Go.", "--base-url", address},
			[]string{"-p", "Go.", "--json", "--base-url", address},
			[]string{"--base-url", address},
			[]string{"doctor", "--base-url", address, "--mcp", address})
	}
	for _, args := range commands {
		u := upgrade(t, nil)
		cmd := u.command(args...)
		cmd.Stdin = strings.NewReader("Hello.\n/model\n/status\n")
		out, err := cmd.CombinedOutput()
		log, _ := os.ReadFile(filepath.Join(u.project, "wire.log")) // most of them write none
		if err == nil || strings.Contains(string(out)+string(log), token) || strings.Contains(string(out), "unknown flag") {
			t.Errorf("%q: %v\n%s%s", args, err, out, log)
		}
	}
}
