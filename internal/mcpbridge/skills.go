package mcpbridge

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/textutil"
	"agentchat/internal/tools"
)

// SkillsExtension is the name under which a server declares Skills over MCP (SEP-2640).
const SkillsExtension = "io.modelcontextprotocol/skills"

const (
	skillFile = "SKILL.md"
	maxSkills = 1000 // of one server
	// The extension sets these two.
	maxSkillFiles = 512
	maxSkillBytes = 16 << 20
)

var (
	skillName   = textutil.Pattern(`^[\pL\pN_-]{1,64}$`)
	skillDigest = textutil.Pattern(`^sha256:[0-9a-f]{64}$`)
)

// A Skill is an entry of a server's skills/list. None of its files is fetched until it is read.
type Skill struct {
	URI, Name string
	// Tool stands for the skill before the guard, which pins and scans its Definition, the entry. It has no Run.
	Tool *tools.Tool

	server *Server
	files  map[string]manifestItem // by the path below the skill's root
}

type manifestItem struct {
	uri, digest string
	size        int64
}

type skillListKey struct{}

// listSkills reads a page. The library has no such method, so the interceptor renames one with the same params.
func (c *conn) listSkills(ctx context.Context, page pageRequest) (gjson.Result, error) {
	ctx = context.WithValue(ctx, skillListKey{}, true)
	return raw(ctx, c.client.ListResourcesByPage, mcp.ListResourcesRequest{PaginatedRequest: page})
}

func asSkillList(request transport.JSONRPCRequest) transport.JSONRPCRequest {
	request.Method = "skills/list"
	if request.Header.Get(mcp.HeaderMethod) != "" {
		request.Header.Set(mcp.HeaderMethod, request.Method)
	}
	return request
}

// addSkills follows the last addTool.
func (l *Listing) addSkills() {
	if !l.fromCache && len(l.lists.skills) == 0 {
		return
	}
	entries := l.Whole().Skills
	if len(entries) > maxSkills {
		l.SkippedSkills = []string{fmt.Sprintf("only the first %d of its skills are used", maxSkills)}
		entries = entries[:maxSkills]
	}
	seen := map[string]bool{}
	named := map[string]int{}
	for _, entry := range entries {
		skill, err := parseSkill(entry)
		if err == nil && (seen[skill.URI] || l.Tool(skill.URI) != nil) {
			err = errors.New("it is listed twice")
		}
		if err != nil {
			skipped := fmt.Sprintf("the skill %q is skipped: %v", textutil.Brief(skill.URI, 80), err)
			l.SkippedSkills = append(l.SkippedSkills, skipped)
			continue
		}
		seen[skill.URI] = true
		named[skill.Name]++
		l.Skills = append(l.Skills, skill)
	}
	for _, skill := range l.Skills {
		label := skill.Name
		if named[label] > 1 {
			label = strings.TrimPrefix(strings.TrimSuffix(skill.URI, "/"+skillFile), "skill://")
		}
		skill.server = l.Server
		skill.Tool.Name = l.Origin.Name + ":" + label
		skill.Tool.Server = l.Origin
		skill.Tool.Hints = tools.Hints{ReadOnly: true, OpenWorld: l.OpenWorld()}
	}
}

func parseSkill(raw json.RawMessage) (*Skill, error) {
	entry := gjson.ParseBytes(raw)
	skill := &Skill{URI: entry.Get("uri").Str, Name: entry.Get("frontmatter.name").Str}
	description := entry.Get("frontmatter.description").Str
	skill.Tool = &tools.Tool{OwnName: skill.URI, Description: description, Definition: raw, Skill: true}
	resources := entry.Get("resources")
	switch {
	case !skillName().MatchString(skill.Name):
		return skill, errors.New("its name is not up to 64 letters, digits and hyphens")
	case strings.TrimSpace(description) == "":
		return skill, errors.New("it has no description")
	case !isOneLine(skill.URI) || !strings.HasSuffix(skill.URI, "/"+skill.Name+"/"+skillFile):
		return skill, fmt.Errorf("its URI is not one line that ends in /%s/%s", skill.Name, skillFile)
	case resources.Str == "dynamic":
		return skill, errors.New("it is dynamic, so it has no digests to check or to pin")
	case !resources.IsArray():
		return skill, errors.New("it lists no resources")
	}
	var err error
	skill.files, err = parseManifest(strings.TrimSuffix(skill.URI, skillFile), resources.Array())
	return skill, err
}

func isOneLine(text string) bool {
	return textutil.Visible(text) == text && !strings.ContainsAny(text, "\n\t")
}

func parseManifest(root string, resources []gjson.Result) (map[string]manifestItem, error) {
	if len(resources) > maxSkillFiles {
		return nil, fmt.Errorf("it has over %d files", maxSkillFiles)
	}
	files := map[string]manifestItem{}
	room := int64(maxSkillBytes)
	for _, resource := range resources {
		size := resource.Get("size")
		item := manifestItem{uri: resource.Get("uri").Str, digest: resource.Get("digest").Str, size: size.Int()}
		name, inside := strings.CutPrefix(item.uri, root)
		if decoded, err := url.PathUnescape(name); err == nil {
			name = decoded
		}
		_, twice := files[name]
		switch which := textutil.Brief(item.uri, 80); {
		case !inside || !fs.ValidPath(name) || !isOneLine(name):
			return nil, fmt.Errorf("%q is not a file inside it", which)
		case twice:
			return nil, fmt.Errorf("it lists %q twice", which)
		case !skillDigest().MatchString(item.digest) || size.Type != gjson.Number || item.size < 0:
			return nil, fmt.Errorf("%q lacks a SHA-256 digest or a size", which)
		case item.size > room:
			return nil, fmt.Errorf("it is over %d MiB", maxSkillBytes>>20)
		}
		room -= item.size
		files[name] = item
	}
	if files[skillFile].uri != root+skillFile {
		return nil, errors.New("its resources lack its " + skillFile)
	}
	return files, nil
}

// Files returns the paths of the skill's files, in order.
func (s *Skill) Files() []string { return slices.Sorted(maps.Keys(s.files)) }

// FileURI returns the URI of one of the Files.
func (s *Skill) FileURI(name string) string { return s.files[name].uri }

// Read fetches one of the skill's files, and checks it against the entry. part is the file as its server sent it.
func (s *Skill) Read(ctx context.Context, caller *tools.Caller, name string) (data []byte, part string, _ error) {
	item, listed := s.files[path.Clean(name)]
	if !listed {
		return nil, "", fmt.Errorf("the skill %s has no file %s", s.Tool.Name, textutil.Brief(name, 200))
	}
	const hint = "if its server has changed it, see the difference and accept it with `agentchat mcp trust`"
	send := func(ctx context.Context, c *conn, listing *Listing, _ int64) (gjson.Result, error) {
		// The guard judged this entry. A start or a notification may have brought another.
		isSame := func(now *Skill) bool { return sameDefinition(now.Tool.Definition, s.Tool.Definition) }
		if !slices.ContainsFunc(listing.Skills, isSame) || listing.Origin.OwnName != s.Tool.Server.OwnName {
			return gjson.Result{}, fault.WithHint(fmt.Errorf("the skill %s has changed or gone", s.Tool.Name), hint)
		}
		return raw(ctx, c.client.ReadResource, mcp.ReadResourceRequest{Params: mcp.ReadResourceParams{URI: item.uri}})
	}
	reply, err := s.server.requester.request(ctx, caller, send)
	if err != nil {
		return nil, "", err
	}
	for _, content := range reply.Get("contents").Array() {
		if data, part, matches := item.verify(content); matches {
			return data, part, nil
		}
	}
	s.server.catalog.stale.Or(resourceList) // a new entry then meets the pins
	err = fmt.Errorf("%s of the skill %s does not match its digest, and is not used", name, s.Tool.Name)
	return nil, "", fault.WithHint(err, hint)
}

// verify returns the bytes of content, and content without any field that the digest does not cover but its type.
func (m manifestItem) verify(content gjson.Result) (data []byte, part string, matches bool) {
	key := "text"
	data = []byte(content.Get(key).Str)
	if !content.Get(key).Exists() {
		key = "blob"
		data, _ = base64.StdEncoding.DecodeString(content.Get(key).Str) // what is damaged fails the digest
	}
	if int64(len(data)) != m.size || fmt.Sprintf("sha256:%x", sha256.Sum256(data)) != m.digest {
		return nil, "", false
	}
	fields := map[string]string{"uri": m.uri, key: content.Get(key).Str}
	if mime := content.Get("mimeType").Str; mime != "" {
		fields["mimeType"] = mime
	}
	return data, string(rawjson.Encode(fields)), true
}
