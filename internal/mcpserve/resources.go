package mcpserve

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/url"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"agentchat/internal/tools/offer"
)

func (s *Server) addResources(hooks *server.Hooks) {
	for _, r := range s.offer.Resources {
		resource := mcp.NewResource(r.URI, r.Name, mcp.WithResourceDescription(r.Description), mcp.WithMIMEType(r.MIME))
		s.core.AddResource(resource, s.read)
	}
	for _, t := range s.offer.Templates {
		template := mcp.NewResourceTemplate(pattern(t), t.Name,
			mcp.WithTemplateDescription(t.Description), mcp.WithTemplateMIMEType(t.MIME))
		s.core.AddResourceTemplate(template, s.read)
	}
	hooks.AddBeforeReadResource(s.escapeURI)
	hooks.AddAfterListResources(s.listMembers)
}

// escapeURI lets people type spaces and Chinese as they are. The library matches only the escaped form.
func (s *Server) escapeURI(_ context.Context, _ any, request *mcp.ReadResourceRequest) {
	if found, ok := s.find(request.Params.URI); ok {
		request.Params.URI = found.URI
	}
}

// listMembers adds the resources of each template that can list them.
func (s *Server) listMembers(_ context.Context, _ any, _ *mcp.ListResourcesRequest, result *mcp.ListResourcesResult) {
	for _, t := range s.offer.Templates {
		if t.List == nil {
			continue
		}
		for _, member := range t.List() {
			result.Resources = append(result.Resources, mcp.Resource{
				URI: expand(t, member.Value), Name: member.Value, Title: member.Title, MIMEType: member.MIME,
			})
		}
	}
}

func pattern(t offer.Template) string { return t.Prefix + "{" + t.Variable + "}" }

func expand(t offer.Template, value string) string {
	escaped := strings.ReplaceAll(url.QueryEscape(value), "+", "%20")
	if strings.HasPrefix(t.Variable, "+") {
		escaped = strings.ReplaceAll(escaped, "%2F", "/")
	}
	return t.Prefix + escaped
}

// find returns the resource that uri names, which may not exist yet.
func (s *Server) find(uri string) (offer.Resource, bool) {
	for _, r := range s.offer.Resources {
		if r.URI == uri {
			return r, true
		}
	}
	for _, t := range s.offer.Templates {
		if value, ok := strings.CutPrefix(uri, t.Prefix); ok {
			if plain, err := url.PathUnescape(value); err == nil { // else a % stands for itself
				value = plain
			}
			return offer.Resource{
				URI:   expand(t, value),
				Read:  func() (offer.Content, error) { return t.Read(value) },
				Stamp: func() string { return t.Stamp(value) },
			}, true
		}
	}
	return offer.Resource{}, false
}

func unknownResource(uri string) error {
	return fmt.Errorf("resource %q %w; list the resources and their templates", uri, offer.ErrNotFound)
}

func (s *Server) read(ctx context.Context, request mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
	uri := request.Params.URI
	found, ok := s.find(uri)
	if !ok {
		return nil, refuse(ctx, unknownResource(uri))
	}
	content, err := found.Read()
	if err != nil {
		return nil, refuse(ctx, err)
	}
	if content.Binary {
		blob := base64.StdEncoding.EncodeToString(content.Data)
		return []mcp.ResourceContents{mcp.BlobResourceContents{URI: uri, MIMEType: content.MIME, Blob: blob}}, nil
	}
	text := string(content.Data)
	return []mcp.ResourceContents{mcp.TextResourceContents{URI: uri, MIMEType: content.MIME, Text: text}}, nil
}
