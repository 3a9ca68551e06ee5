package config

import (
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/rawjson"
)

// Secrets is the folder of the secrets that were typed when a server was installed.
func (p Paths) Secrets() string { return filepath.Join(p.data, "secrets") }

// HasServer reports whether the config file has an entry called name.
func (f *File) HasServer(name string) bool {
	list, _ := serverList(gjson.ParseBytes(f.JSON))
	return rawjson.Members(list).Get(name).Exists()
}

// Expands reports whether text in an entry could be replaced by a variable, a file or the home folder.
// The start of a reference is enough, since what is put after text could complete it.
func Expands(text string) bool {
	opens := strings.Contains(text, "${") || strings.Contains(text, "{file:") || strings.Contains(text, "{env:")
	return opens || strings.HasPrefix(text, "~") || references().MatchString(text)
}
