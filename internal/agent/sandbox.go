package agent

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/redact"
	"agentchat/internal/config"
	"agentchat/internal/config/serverspec"
	"agentchat/internal/guard/sandbox"
	"agentchat/internal/guard/sensitive"
	"agentchat/internal/trace"
)

// checkSandbox refuses grants that would do nothing.
func (o ServerOptions) checkSandbox() error {
	if !o.Sandbox && (o.Grants.Net || len(o.Grants.Read)+len(o.Grants.Write) > 0) {
		err := errors.New("--sandbox-read, --sandbox-write and --sandbox-net confine nothing by themselves")
		return fault.Usage(err, "add --sandbox")
	}
	_, err := existing(slices.Concat(o.Grants.Read, o.Grants.Write))
	return err
}

// existing returns paths as absolute ones. The kernel can only grant what exists.
func existing(paths []string) (absolute []string, err error) {
	for _, path := range paths {
		if _, err := os.Stat(path); err != nil {
			return nil, fault.Usage(fmt.Errorf("the sandbox cannot grant %s: %w", path, errors.Unwrap(err)),
				"create it first, or correct the path")
		}
		path, err = filepath.Abs(path)
		if err != nil {
			return nil, err
		}
		absolute = append(absolute, path)
	}
	return absolute, nil
}

// confined returns the server's Spec with the sandbox that the flags or its entry ask for.
// One that cannot be had becomes the Spec's Problem, so that the server does not start.
func (s *Servers) confined(server config.Server) serverspec.Spec {
	spec := server.Spec
	if spec.Workspace {
		keys := redact.FingerprintsVariable + "=" + s.env.Secrets.Fingerprints().String()
		spec.Environ = append(slices.Clone(spec.Environ), keys)
	}
	switch {
	case spec.Problem != nil || server.Grants == nil && !s.options.Servers.Sandbox:
	case spec.URL == "":
		spec.Sandbox, spec.Problem = s.sandboxPolicy(server)
	case server.Grants != nil:
		spec.Problem = fault.WithHint(errors.New("a server that is reached by URL cannot be sandboxed"),
			`remove "sandbox" or "sandboxEnabled" from its entry`)
	case !spec.Disabled:
		s.sayOnce.Sayf(trace.Warning, "--sandbox does not confine %s, which agentchat does not run", spec.Label())
	}
	return spec
}

// CanConfine says why the workspace's commands cannot be confined, or returns nil.
func (s *Servers) CanConfine() error {
	sandboxed := s.options.Servers.Sandbox
	for _, entry := range s.entries.Range {
		server, _ := entry.(config.Server)
		sandboxed = sandboxed || servesWorkspace(server) && server.Grants != nil
	}
	if sandboxed { // Landlock forbids mounts
		return fault.WithHint(errors.New("commands cannot be confined further inside --sandbox"),
			`leave it out, and give your other servers "sandbox": true in their entries`)
	}
	return sandbox.CanConfine()
}

func (s *Servers) sandboxPolicy(server config.Server) (sandbox.Policy, error) {
	enforces, err := sandbox.Describe()
	if err != nil {
		return sandbox.Policy{}, err
	}
	flags := s.options.Servers.Grants
	own := config.Grants{}
	if server.Grants != nil {
		own = *server.Grants
	}
	if server.Spec.Workspace {
		own.Write = slices.Concat(own.Write, []string{server.Spec.Dir})
	}
	policy := sandbox.Policy{Net: flags.Net || own.Net}
	policy.Read, err = existing(slices.Concat(flags.Read, own.Read))
	if err != nil {
		return policy, err
	}
	policy.Write, err = existing(slices.Concat(flags.Write, own.Write))
	if err != nil {
		return policy, err
	}
	for _, file := range []string{s.env.Paths.Config(), s.env.Paths.Trust(), s.env.Paths.Audit()} {
		policy.Closed = append(policy.Closed, filepath.Dir(file))
	}
	home, _ := os.UserHomeDir() // with none there is nothing to close
	for _, place := range sensitive.InHomes(home) {
		if _, err := os.Lstat(place); err == nil {
			policy.Closed = append(policy.Closed, place)
		}
	}
	if !server.Spec.Disabled {
		s.sayOnce.Sayf(trace.Note, "sandbox: %s", enforces)
		s.warnOfGrants(policy)
	}
	return policy, nil
}

// warnOfGrants speaks where a grant gives more, or less, than the user is likely to think.
func (s *Servers) warnOfGrants(policy sandbox.Policy) {
	folder := s.env.Folder
	for _, dir := range slices.Concat(policy.Read, policy.Write) {
		if folder.Text(config.DotEnv) != nil && sandbox.Contains(dir, filepath.Join(folder.Dir, config.DotEnv)) {
			const warning = "the sandbox grants %s, and with it this folder's .env and any key in that"
			s.sayOnce.Sayf(trace.Warning, warning, dir)
		}
	}
	for _, dir := range policy.Write {
		isBelow := func(own string) bool { return sandbox.Contains(dir, own) && !sandbox.Contains(own, dir) }
		if slices.ContainsFunc(policy.Closed, isBelow) {
			s.sayOnce.Sayf(trace.Warning, "agentchat's own files and your keys stay closed, so a sandboxed server "+
				"cannot add or remove entries directly in %s; grant a folder below it", dir)
		}
	}
}
