package mcpbridge

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/store"
	"agentchat/internal/base/textutil"
	"agentchat/internal/tools"
)

// resultFor reads the result of author's call. Of a plain one, a model gets the text and others the data.
func (o *Options) resultFor(author tools.Author, reply gjson.Result) tools.Result {
	note := reply.Get("_meta." + tools.PlainKey)
	if note.Type != gjson.String {
		return o.toolResult(reply)
	}
	fields := rawjson.Members(reply)
	if author == tools.ByModel {
		fields.Delete("structuredContent")
	} else {
		fields.Set("content", `[{"type":"text","text":`+note.Raw+`}]`)
	}
	return o.toolResult(gjson.Parse(fields.String()))
}

// toolResult reads the result of tools/call: structured content, else text, else the legacy field.
func (o *Options) toolResult(reply gjson.Result) tools.Result {
	fields := rawjson.Members(reply)
	structured := fields.Get("structuredContent")
	content := fields.Get("content")
	legacy := fields.Get("toolResult")
	result := tools.Result{Failed: fields.Get("isError").Bool()}
	if structured.Type != gjson.Null {
		result.Structured = rawjson.Compact(structured.Raw)
	}
	structuredValues := indexValues(result.Structured)
	var texts []string
	for _, block := range content.Array() {
		if text := structuredValues.withoutRepeats(o.block(block, &result)); text != "" {
			texts = append(texts, text)
		}
	}
	result.Text = strings.Join(texts, "\n")
	switch {
	case result.Text != "" || len(result.Structured) > 0:
	case legacy.Type == gjson.String:
		result.Text = legacy.Str
	case legacy.Exists():
		result.Structured = rawjson.Compact(legacy.Raw)
	case result.Failed:
		result.Text = "the tool failed and gave no reason"
	case !content.IsArray():
		failure := tools.Failf("the server's result has no content, structuredContent or toolResult")
		return failure.WithOutcome(tools.Unknown)
	}
	return result
}

// block returns a content block as text. What is not text becomes a short note, and an image is added to result.
func (o *Options) block(block gjson.Result, result *tools.Result) string {
	switch kind := block.Get("type").Str; kind {
	case "text":
		return block.Get("text").String()
	case "image", "audio":
		return o.binary(block.Get("data").Str, cmp.Or(block.Get("mimeType").Str, kind), result)
	case "resource":
		return o.contents(block.Get("resource"), result)
	case "resource_link":
		return "[resource link: " + strings.TrimSpace(block.Get("uri").Str+" "+block.Get("name").Str) + "]"
	default:
		if block.Type == gjson.String {
			return block.Str
		}
		return fmt.Sprintf("[a block of the unknown type %q]", textutil.Brief(kind, 40))
	}
}

func (o *Options) contents(resource gjson.Result, result *tools.Result) string {
	blob := resource.Get("blob")
	mime := resource.Get("mimeType").Str
	if blob.Type != gjson.String {
		return resource.Get("text").Str
	}
	if strings.HasPrefix(mime, "text/") || mime == "application/json" {
		if data, err := base64.StdEncoding.DecodeString(blob.Str); err == nil && sniff(blob.Str) == "" {
			return blobText(data)
		}
	}
	return o.binary(blob.Str, mime, result)
}

// blobText heeds a byte order mark. Without one the bytes stay as they are, for markUnreadable to judge.
func blobText(data []byte) string {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return string(data)
	}
	return string(text)
}

// imageTypes are the kinds of picture that models take.
var imageTypes = map[string]string{
	"image/png": ".png", "image/jpeg": ".jpg", "image/gif": ".gif", "image/webp": ".webp",
}

func (o *Options) binary(encoded, mime string, result *tools.Result) string {
	mime = cmp.Or(sniff(encoded), mime) // providers refuse a picture that is not of its stated type
	size := decodedSize(encoded)
	note := fmt.Sprintf("%s, %d bytes", textutil.Brief(cmp.Or(mime, "binary data"), 60), size)
	extension, isImage := imageTypes[mime]
	if !isImage || o.MediaDir == "" {
		return "[" + note + ", not shown]"
	}
	data, err := base64.StdEncoding.DecodeString(encoded)
	path := filepath.Join(o.MediaDir, store.Digest(encoded)+extension)
	if err == nil {
		err = store.Write(path, data)
	}
	if err != nil {
		return fmt.Sprintf("[%s, not saved: %v]", note, err)
	}
	image := tools.Image{Path: path, MIME: mime}
	if !slices.Contains(result.Images, image) {
		result.Images = append(result.Images, image)
	}
	return fmt.Sprintf("[%s, saved as %s]", note, path)
}
