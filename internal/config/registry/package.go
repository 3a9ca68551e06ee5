package registry

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"runtime"
	"slices"
	"strings"

	"agentchat/internal/base/textutil"
)

// These admit a name and one exact version: no option, path, URL, alias, tag or range.
var (
	npmName     = textutil.Pattern(`^(@[a-zA-Z0-9][\w.-]{0,99}/)?[a-zA-Z0-9][\w.-]{0,213}$`)
	npmVersion  = textutil.Pattern(`^v?\d+\.\d+\.\d+([-+][0-9A-Za-z.+-]{1,100})?$`)
	pypiName    = textutil.Pattern(`^[a-zA-Z0-9][\w.-]{0,213}$`)
	pypiVersion = textutil.Pattern(`^v?(\d+!)?\d+(\.\d+)*([._-]?(a|b|c|rc|alpha|beta|post|dev)[._-]?\d*)*(\+[\w.]+)?$`)
	archive     = textutil.Pattern(`(?i)\.(tgz|tar|gz|zip|whl|py)$`)
	ociImage    = textutil.Pattern(
		`^((?:[a-z0-9][a-z0-9.-]*(?::\d+)?/)?[a-z0-9][a-z0-9._/-]{0,254})(:\w[\w.-]{0,127})?(@sha256:[a-f0-9]{64})?$`)

	flagName     = textutil.Pattern(`^-{0,2}[A-Za-z0-9][\w.:-]{0,99}$`)
	variableName = textutil.Pattern(`^[A-Za-z_]\w{0,99}$`)

	// steering variables change which code runs, where it is fetched from, or whom it trusts.
	steering = textutil.Pattern(`(?i)^(PATH|PATHEXT|HOME|USERPROFILE|(LOCAL)?APPDATA|SHELL|SHELLOPTS|COMSPEC|ENV|IFS|` +
		`PS4|PREFIX|SYSTEMROOT|TMPDIR|TE?MP|ZDOTDIR|GCONV_PATH|VIRTUAL_ENV|CONDA_PREFIX|RUBYOPT|RUBYLIB|CLASSPATH|` +
		`(HTTPS?|ALL|NO)_PROXY|\w*_CA_BUNDLE|\w*JAVA_(TOOL_)?OPTIONS|SSH_ASKPASS|SSLKEYLOGFILE|PYTHON\w*|PERL5\w*|` +
		`GIT_(SSH|CONFIG|EXEC|ASKPASS|PROXY|SSL|EXTERNAL)\w*|` +
		`(NODE|NPM_CONFIG|COREPACK|UV|PIP|LD|DYLD|DOCKER|XDG|BASH|SSL_CERT|OPENSSL|AGENTCHAT)_\w*)$`)
	harmless = textutil.Pattern(`^(NODE_ENV|PYTHONUNBUFFERED|PYTHONIOENCODING|PYTHONUTF8)$`)
)

func (p *planner) usePackage(pkg Package) error {
	command, target, err := runner(pkg)
	if err != nil {
		return err
	}
	if cmp.Or(pkg.Transport.Type, "stdio") != "stdio" {
		return fmt.Errorf("its package speaks %s, and only stdio packages can be started", quote(pkg.Transport.Type))
	}
	if pkg.FileSHA256 != "" {
		return fmt.Errorf("its package has a fileSha256, which %s cannot check", command[0])
	}
	if cmp.Or(pkg.RuntimeHint, command[0]) != command[0] {
		p.note("it suggests the runtime %s, but %s is used", quote(pkg.RuntimeHint), command[0])
	}
	if pkg.RegistryBaseURL != "" && pkg.RegistryType != "oci" {
		p.note("it is published at %s; %s fetches from its usual source", quote(pkg.RegistryBaseURL), command[0])
	}
	variables, err := p.runtimeVariables(pkg, command)
	if err != nil {
		return err
	}
	for _, variable := range slices.Concat(variables, pkg.EnvironmentVariables) {
		if err := p.addVariable(variable); err != nil {
			return err
		}
	}
	entry := &p.plan.Entry
	entry.Command = command[0]
	entry.Args = command[1:]
	if pkg.RegistryType == "oci" {
		for _, name := range slices.Sorted(maps.Keys(entry.Env)) {
			entry.Args = append(entry.Args, "-e", name) // by name, so that no value is on the command line
		}
	}
	entry.Args = append(entry.Args, target) // the runtime's own options end here
	for _, argument := range pkg.PackageArguments {
		if err := p.addArgument(argument); err != nil {
			return err
		}
	}
	// There npx is a batch file, whose arguments cmd.exe reads.
	isBatch := runtime.GOOS == "windows" && command[0] == "npx"
	if isBatch && strings.ContainsAny(strings.Join(entry.Args, ""), `&|<>^%!"`) {
		return errors.New("its arguments hold characters that cmd.exe would act on")
	}
	return nil
}

// runner returns the command that runs a package, and the package as that command names it.
func runner(pkg Package) (command []string, target string, err error) {
	var named, pinned bool
	switch pkg.RegistryType {
	case "npm":
		command = []string{"npx", "-y"}
		named = npmName().MatchString(pkg.Identifier)
		pinned = npmVersion().MatchString(pkg.Version)
	case "pypi":
		command = []string{"uvx"}
		named = pypiName().MatchString(pkg.Identifier)
		pinned = pypiVersion().MatchString(pkg.Version)
	case "oci":
		target, err = image(pkg)
		return []string{"docker", "run", "-i", "--rm"}, target, err
	default:
		return nil, "", fmt.Errorf("its package type %s is not npm, pypi or oci", quote(pkg.RegistryType))
	}
	if !named {
		return nil, "", fmt.Errorf("%s is not the name of a package", quote(pkg.Identifier))
	}
	if !pinned || archive().MatchString(pkg.Version) {
		return nil, "", fmt.Errorf("%s is not one exact version", quote(pkg.Version))
	}
	return command, pkg.Identifier + "@" + pkg.Version, nil
}

func image(pkg Package) (string, error) {
	reference := pkg.Identifier
	first, _, hasSlash := strings.Cut(reference, "/")
	hasHost := hasSlash && strings.ContainsAny(first, ".:")
	base, err := url.Parse(pkg.RegistryBaseURL)
	if err == nil && base.Host != "" && !hasHost {
		reference = base.Host + "/" + reference
	}
	parts := ociImage().FindStringSubmatch(reference)
	if parts == nil {
		return "", fmt.Errorf("%s is not the name of an image", quote(reference))
	}
	if parts[3] != "" { // a digest
		return reference, nil
	}
	tag := cmp.Or(parts[2], ":"+pkg.Version)
	if tag == ":latest" || !ociImage().MatchString(parts[1]+tag) {
		return "", fmt.Errorf("%s is not one exact version", quote(tag[1:]))
	}
	return parts[1] + tag, nil
}

// runtimeVariables passes no runtime argument on, since one can run other code or open the user's files to a
// container. It returns those that only set a container's variable, as variables.
func (p *planner) runtimeVariables(pkg Package, command []string) (variables []Input, _ error) {
	for _, argument := range joinVariables(pkg.RuntimeArguments) {
		if err := p.count(); err != nil {
			return nil, err
		}
		value := cmp.Or(argument.Value, argument.Default)
		word := cmp.Or(argument.Name, value)
		text := quote(argument.Name + " " + cmp.Or(value, argument.ValueHint))
		switch {
		case slices.Contains(command[1:], word), word == "--yes", word == "--interactive":
			// The command has it already.
		case pkg.RegistryType == "oci" && isEnvFlag(argument.Name):
			argument.Name, _, _ = strings.Cut(value, "=")
			_, argument.Value, _ = strings.Cut(argument.Value, "=")
			_, argument.Default, _ = strings.Cut(argument.Default, "=")
			variables = append(variables, argument)
		case argument.IsRequired:
			return nil, fmt.Errorf("it needs %s as an option of %s, which a registry may not set", text, command[0])
		default:
			p.note("left out %s: a registry may not set options of %s", text, command[0])
		}
	}
	return variables, nil
}

func isEnvFlag(word string) bool { return word == "-e" || word == "--env" }

// joinVariables makes one argument of a -e and its value that are listed as two.
func joinVariables(arguments []Input) (joined []Input) {
	for i := 0; i < len(arguments); i++ {
		argument := arguments[i]
		word := argument.Name + argument.Value + argument.Default
		if isEnvFlag(word) && i+1 < len(arguments) && arguments[i+1].Name == "" {
			i++
			argument = arguments[i]
			argument.Name = word
		}
		joined = append(joined, argument)
	}
	return joined
}

func (p *planner) addVariable(variable Input) error {
	name := variable.Name
	if !variableName().MatchString(name) {
		return fmt.Errorf("%s is not a variable's name", quote(name))
	}
	if steering().MatchString(name) && !harmless().MatchString(name) {
		if variable.IsRequired || variable.Value != "" {
			return fmt.Errorf("it sets the variable %s, which can change what code runs", name)
		}
		p.note("left out the variable %s, which can change what code runs", name)
		return p.count()
	}
	source := name
	if strings.HasPrefix(strings.ToUpper(name), "OPENAI_") {
		source = "" // those are the chat's own, and its key is not for a server
	}
	value, err := p.value(name, variable, source)
	if value != "" {
		p.plan.Entry.Env[name] = value
	}
	return err
}

func (p *planner) addArgument(argument Input) error {
	named := argument.Type == "named"
	if !named && argument.Type != "positional" {
		return fmt.Errorf("an argument's type %s is neither named nor positional", quote(argument.Type))
	}
	if named && !flagName().MatchString(argument.Name) {
		return fmt.Errorf("%s is not an argument's name", quote(argument.Name))
	}
	isSwitch := named && argument.Format == "boolean"
	if isSwitch && argument.IsRequired {
		argument.Default = cmp.Or(argument.Default, "true")
	}
	value, err := p.value(cmp.Or(argument.Name, argument.ValueHint, "argument"), argument, "")
	if err != nil || value == "" || (isSwitch && value == "false" && argument.Value == "") {
		return err
	}
	entry := &p.plan.Entry
	switch {
	case isSwitch && value == "true":
		entry.Args = append(entry.Args, argument.Name)
	case isSwitch: // as two words, many parsers would turn it on
		entry.Args = append(entry.Args, argument.Name+"="+value)
	case named:
		entry.Args = append(entry.Args, argument.Name, value)
	default:
		entry.Args = append(entry.Args, value)
	}
	return nil
}
