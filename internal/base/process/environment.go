package process

import (
	"cmp"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// inherited are the variables that a program needs to run at all. None of them is a credential of ours.
var inherited = strings.Fields(`PATH HOME USER LOGNAME SHELL TERM TZ LANG LANGUAGE TMPDIR TMP TEMP AGENTCHAT_HOME
	AGENTCHAT_GATEWAY_SERVERS
	HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY
	SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE
	SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT APPDATA LOCALAPPDATA PROGRAMDATA PROGRAMFILES PROGRAMFILES(X86)
	USERPROFILE USERNAME HOMEDRIVE HOMEPATH PROCESSOR_ARCHITECTURE NUMBER_OF_PROCESSORS OS`)

// Environment returns the part of our environment that any program needs, with the variables of extra added.
func Environment(extra map[string]string) []string {
	env := []string{} // not nil, which would mean all of ours
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if runtime.GOOS == "windows" || strings.HasSuffix(name, "_proxy") {
			name = strings.ToUpper(name)
		}
		if slices.Contains(inherited, name) || strings.HasPrefix(name, "XDG_") || strings.HasPrefix(name, "LC_") {
			env = append(env, entry)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(extra)) {
		env = append(env, name+"="+extra[name])
	}
	return env
}

// program returns the file that runs name. A PATH in env is searched before ours.
func program(name string, env map[string]string) string {
	for _, dir := range filepath.SplitList(cmp.Or(env["PATH"], env["Path"])) {
		if !filepath.IsAbs(dir) || filepath.Base(name) != name {
			continue
		}
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path
		}
	}
	return name
}

// GatewayVariable tells a gateway which servers the gateways above it have, so that none starts itself without end.
const GatewayVariable = "AGENTCHAT_GATEWAY_SERVERS"
