package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/textutil"
	"agentchat/internal/guard"
	"agentchat/internal/mcpbridge"
	"agentchat/internal/tools"
)

// A relayedSkill is a server's skill as the gateway passes it on.
type relayedSkill struct {
	servedSkill
	prefix string // of its URIs: "server:" if an earlier server has one of them too
}

// relayedSkills includes those that are withheld, so that no other server's can take their URIs.
func (p *Proxy) relayedSkills(ctx context.Context) (all []relayedSkill, _ error) {
	catalogue := p.host.Catalogue
	if _, err := catalogue.Table(ctx); err != nil {
		return nil, err
	}
	catalogue.mu.Lock()
	served := catalogue.served
	catalogue.mu.Unlock()
	owners := map[string]string{}
	listings := p.host.bridge.Current()
	for _, skill := range served {
		server := skill.Tool.Server.Name
		relayed := relayedSkill{servedSkill: skill}
		files := skill.Files()
		for _, name := range files {
			uri := skill.FileURI(name)
			if owner, taken := owners[uri]; taken && owner != server || isOthersResource(listings, server, uri) {
				relayed.prefix = server + ":"
			}
		}
		for _, name := range files {
			owners[relayed.prefix+skill.FileURI(name)] = server
		}
		all = append(all, relayed)
	}
	return all, nil
}

// isOthersResource reports whether uri would be read from another server that lists it, or a template for it.
func isOthersResource(listings []*mcpbridge.Listing, server, uri string) bool {
	const byTemplate = 2
	claims := func(l *mcpbridge.Listing) bool { return l.Origin.Name != server && l.Fit(uri) >= byTemplate }
	if !slices.ContainsFunc(listings, claims) {
		return false
	}
	owners, _ := likelyOwners(slices.Clone(listings), uri)
	return len(owners) > 0 && claims(owners[0])
}

func (s relayedSkill) withPrefix(item gjson.Result) string {
	fields := rawjson.Members(item)
	fields.Set("uri", string(rawjson.Encode(s.prefix+item.Get("uri").Str)))
	return fields.String()
}

func (p *Proxy) skillEntry(ctx context.Context, skill relayedSkill) string {
	entry := rawjson.Members(gjson.Parse(skill.withPrefix(gjson.ParseBytes(skill.Tool.Definition))))
	entry.Set("resources", rawjson.MapItems(entry.Get("resources"), skill.withPrefix))
	front := rawjson.Members(entry.Get("frontmatter"))
	front.Set("description", string(rawjson.Encode(skill.reviewed.Description))) // with any caution
	entry.Set("frontmatter", p.guard.Mask(ctx, skill.Tool.Server, front.String()))
	return p.host.env.Secrets.Text(entry.String())
}

// ListSkills returns the result of skills/list.
func (p *Proxy) ListSkills(ctx context.Context) (json.RawMessage, error) {
	all, err := p.relayedSkills(ctx)
	if err != nil {
		return nil, err
	}
	var entries []string
	for _, skill := range all {
		if !skill.reviewed.Hidden {
			entries = append(entries, p.skillEntry(ctx, skill))
		}
	}
	return json.RawMessage(`{"skills":[` + strings.Join(entries, ",") + "]}"), ctx.Err()
}

// GetSkill returns the result of skills/get.
func (p *Proxy) GetSkill(ctx context.Context, uri string) (json.RawMessage, error) {
	all, err := p.relayedSkills(ctx)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(all, func(s relayedSkill) bool { return s.prefix+s.URI == uri && !s.reviewed.Hidden })
	if i < 0 {
		err := fmt.Errorf("there is no skill at %s", textutil.Brief(uri, 200))
		return nil, fault.Usage(err, "list the skills again")
	}
	return json.RawMessage(`{"skill":` + p.skillEntry(ctx, all[i]) + "}"), ctx.Err()
}

// ReadSkillOrResource is Read, except that a skill's file must pass its pin and match its digest.
func (p *Proxy) ReadSkillOrResource(ctx context.Context, uri string) (tools.Result, error) {
	all, err := p.relayedSkills(ctx)
	if err != nil {
		return tools.Result{}, err
	}
	for _, skill := range all {
		skill.prefix = skill.prefixIn(uri)
		for _, name := range skill.Files() {
			if skill.prefix+skill.FileURI(name) == uri {
				return p.readSkillFile(ctx, skill, name)
			}
		}
	}
	return p.Read(ctx, uri)
}

// prefixIn allows for a URI that names the skill's server without need.
func (s relayedSkill) prefixIn(uri string) string {
	named := s.Tool.Server.Name + ":"
	if strings.HasPrefix(uri, named+strings.TrimSuffix(s.URI, "SKILL.md")) {
		return named
	}
	return s.prefix
}

func (p *Proxy) readSkillFile(ctx context.Context, skill relayedSkill, name string) (tools.Result, error) {
	tool := *skill.reviewed
	tool.Run = func(ctx context.Context, call tools.Call) tools.Result {
		data, part, err := skill.Read(ctx, call.Caller, name)
		if err != nil {
			return tools.Failf("%s", fault.Explain(err))
		}
		result := tools.Result{Raw: json.RawMessage(`{"contents":[` + skill.withPrefix(gjson.Parse(part)) + "]}")}
		if utf8.Valid(data) { // so that text in a blob is scanned too
			result.Text = string(data)
		}
		return result
	}
	call := tools.Call{Args: rawjson.Encode(map[string]string{"file": name}), Caller: p.caller}
	result := p.guard.Run(ctx, &tool, call, guard.Whole)
	if result.Failed {
		return tools.Result{}, errors.New(result.String())
	}
	return result, nil
}
