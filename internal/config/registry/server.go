// Package registry reads an MCP registry, and turns a server's description into an entry for the config file.
// Anybody can publish there, so all of its text is checked before it becomes part of an entry.
package registry

// A Listing is one version of a server, with what the registry says about it.
type Listing struct {
	Server Server `json:"server"`
	Meta   struct {
		Official struct {
			Status   string `json:"status"`
			IsLatest *bool  `json:"isLatest"`
		} `json:"io.modelcontextprotocol.registry/official"`
	} `json:"_meta"`
}

// Deprecated reports whether the publisher advises against the server.
func (l Listing) Deprecated() bool { return l.Meta.Official.Status == "deprecated" }

func (l Listing) deleted() bool { return l.Meta.Official.Status == "deleted" }

func (l Listing) superseded() bool {
	latest := l.Meta.Official.IsLatest
	return latest != nil && !*latest
}

// A Server is a server.json.
type Server struct {
	Name        string      `json:"name"`
	Title       string      `json:"title"`
	Description string      `json:"description"`
	Version     string      `json:"version"`
	Packages    []Package   `json:"packages"`
	Remotes     []Transport `json:"remotes"`
}

// A Package is a way to run the server on the user's computer.
type Package struct {
	RegistryType         string    `json:"registryType"`
	RegistryBaseURL      string    `json:"registryBaseUrl"`
	Identifier           string    `json:"identifier"`
	Version              string    `json:"version"`
	FileSHA256           string    `json:"fileSha256"`
	RuntimeHint          string    `json:"runtimeHint"`
	Transport            Transport `json:"transport"`
	RuntimeArguments     []Input   `json:"runtimeArguments"`
	PackageArguments     []Input   `json:"packageArguments"`
	EnvironmentVariables []Input   `json:"environmentVariables"`
}

// A Transport says how to talk to the server.
type Transport struct {
	Type      string           `json:"type"`
	URL       string           `json:"url"`
	Headers   []Input          `json:"headers"`
	Variables map[string]Input `json:"variables"`
}

// An Input is an argument, an environment variable, a header, or a {variable} inside one of those.
type Input struct {
	Type        string           `json:"type"` // of an argument: named or positional
	Name        string           `json:"name"`
	ValueHint   string           `json:"valueHint"`
	Description string           `json:"description"`
	Format      string           `json:"format"`
	Value       string           `json:"value"`
	Default     string           `json:"default"`
	Choices     []string         `json:"choices"`
	IsRequired  bool             `json:"isRequired"`
	IsSecret    bool             `json:"isSecret"`
	Variables   map[string]Input `json:"variables"`
}
