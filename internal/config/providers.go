package config

// A Provider is what --provider supplies.
type Provider struct {
	BaseURL   string
	API       string   // if it is not the default one
	SpareHost string   // where the server listens in other versions, tried if nothing does at BaseURL
	URLVar    string   // the variable that holds the user's own endpoint, where there is no common one
	URLSuffix string   // added to that endpoint
	KeyVars   []string // the usual key variables, the main one first; none for a local server
}

// Providers are the presets by name. Where a provider has several regions, the preset is the Chinese one.
var Providers = map[string]Provider{
	"openai": {
		BaseURL: "https://api.openai.com/v1",
		KeyVars: []string{"OPENAI_API_KEY"},
	},
	"anthropic": {
		BaseURL: "https://api.anthropic.com/v1",
		API:     "messages",
		KeyVars: []string{"ANTHROPIC_API_KEY"},
	},
	"azure": {
		URLVar:    "AZURE_OPENAI_ENDPOINT",
		URLSuffix: "/openai/v1",
		KeyVars:   []string{"AZURE_OPENAI_API_KEY"},
	},
	"deepseek": {
		BaseURL: "https://api.deepseek.com",
		KeyVars: []string{"DEEPSEEK_API_KEY"},
	},
	"zhipu": {
		BaseURL: "https://open.bigmodel.cn/api/paas/v4",
		KeyVars: []string{"ZAI_API_KEY", "ZHIPUAI_API_KEY", "ZHIPU_API_KEY"},
	},
	"dashscope": {
		BaseURL: "https://dashscope.aliyuncs.com/compatible-mode/v1",
		KeyVars: []string{"DASHSCOPE_API_KEY"},
	},
	"kimi": {
		BaseURL: "https://api.moonshot.cn/v1",
		KeyVars: []string{"MOONSHOT_API_KEY"},
	},
	"gemini": {
		BaseURL: "https://generativelanguage.googleapis.com/v1beta/openai",
		KeyVars: []string{"GEMINI_API_KEY", "GOOGLE_API_KEY"},
	},
	"openrouter": {
		BaseURL: "https://openrouter.ai/api/v1",
		KeyVars: []string{"OPENROUTER_API_KEY"},
	},
	"ollama":   {BaseURL: "http://localhost:11434/v1"},
	"lmstudio": {BaseURL: "http://localhost:1234/v1"},
	"llamacpp": {BaseURL: "http://localhost:8080/v1", SpareHost: "localhost:9931"},
}

// SpareHost returns the preset's spare host, or "" if the user has given a base URL of their own.
func (m Model) SpareHost() string {
	preset := Providers[m.Provider]
	if m.BaseURL != preset.BaseURL {
		return ""
	}
	return preset.SpareHost
}
