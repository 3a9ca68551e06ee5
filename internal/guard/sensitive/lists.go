package sensitive

// secretNames are secret in any folder, unless a part of the name is one of sampleWords.
var secretNames = []string{
	".env.*", ".env-*", ".env_*", "*.env", ".envrc", ".dev.vars",
	"id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", "*.pem", "*.key", "*.p8", "*.p12", "*.pfx", "*.ppk", "*.jks",
	"*.keystore", "*.kdbx",
	".netrc", "_netrc", ".git-credentials", ".npmrc", ".pypirc", ".pgpass", ".my.cnf", ".htpasswd", ".vault-token",
	".s3cfg", ".boto", ".dockercfg", ".credentials.json", "credentials.json", "credentials.toml",
	"application_default_credentials.json", "kubeconfig", "secrets.json", "secrets.toml", "secrets.yaml", "secrets.yml",
	"*.tfstate", "*.tfstate.backup",
}

// sampleWords mark a file that is meant to be shared, such as .env.example or id_rsa.pub.
var sampleWords = []string{"example", "examples", "sample", "template", "tmpl", "tpl", "dist", "defaults", "pub"}

// secretFolders are secret wherever they are, since a backup or another user's home holds the same.
var secretFolders = []string{"/.ssh/", "/.gnupg/", "/.aws/", "/.kube/config/", "/.docker/config.json/"}

// secretInHome are folders and files below the user's home.
var secretInHome = []string{
	".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker/config.json", ".password-store",
	".netrc", ".git-credentials", ".npmrc", ".pypirc", ".pgpass", ".my.cnf", ".vault-token",
	".config/gcloud", ".config/gh", ".config/git/credentials", ".config/rclone", ".config/containers/auth.json",
	".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials", ".m2/settings.xml",
	".gradle/gradle.properties", ".terraform.d/credentials.tfrc.json", ".cache/huggingface/token",
	".claude.json", ".claude/.credentials.json", ".codex/auth.json", ".bash_history", ".zsh_history",
	".local/share/keyrings", ".mozilla", ".config/google-chrome", ".config/chromium", "Library/Keychains",
	"AppData/Roaming/gcloud", "AppData/Roaming/GitHub CLI", "AppData/Roaming/Microsoft/Credentials",
}

// granting are files and folders that run or grant something, wherever they are.
var granting = []string{
	// Version control runs hooks and what its config names; CI runs with the project's secrets.
	"/.git/", "/.hg/", "/.gitconfig/", "/.gitmodules/", "/.githooks/", "/.husky/", "/.pre-commit-config.yaml/",
	"/lefthook.yml/", "/.github/workflows/", "/.gitlab-ci.yml/", "/.circleci/",
	// Shells and editors run these on entering a folder or on starting.
	"/.envrc/", "/.vscode/", "/.idea/", "/.devcontainer/", "/.profile/", "/.bashrc/", "/.bash_profile/",
	"/.bash_login/", "/.bash_logout/", "/.bash_aliases/", "/.zshrc/", "/.zshenv/", "/.zprofile/", "/.zlogin/",
	"/.vimrc/", "/profile.ps1/", "/microsoft.powershell_profile.ps1/", "/.ssh/",
	// Agents start these servers and follow these instructions.
	"/.mcp.json/", "/agents.md/", "/claude.md/", "/skill.md/", "/.agents/", "/.agentchat/", "/.claude/", "/.cursor/",
	"/.codex/", "/.gemini/",
}

// grantingInHome are folders below the user's home.
var grantingInHome = []string{
	".config/git", ".config/fish", ".config/nvim", ".config/autostart", ".config/systemd", ".local/bin", "bin",
	"Library/LaunchAgents", "AppData/Roaming/Microsoft/Windows/Start Menu/Programs/Startup",
}
