// Package snapshot is the format in which the cache keeps what a sleeping server offers. A file is the header on one
// line, and then the body as fields that each begin with their length, so that reading it parses no definition.
package snapshot

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"io"
	"os"

	"agentchat/internal/base/rawjson"
	"agentchat/internal/base/store"
	"agentchat/internal/tools"
)

const (
	version  = 2
	maxBytes = 64 << 20
)

// A Snapshot is a file as it was read.
type Snapshot struct {
	Header Header
	*Body
}

// A Header is what a server says of itself.
type Header struct {
	Version      int    `json:"version"`
	Name         string `json:"name"`
	Instructions string `json:"instructions"`
	Protocol     string `json:"protocol"`
	Extensions   string `json:"extensions,omitempty"`
	HasResources bool   `json:"hasResources"`
	BodyDigest   string `json:"body"`
}

// A Body is shared by the servers that offer the same.
type Body struct {
	Lists Lists
	Tools []tools.Tool
	size  int64 // in the file
}

// Lists are all that a server offers besides its tools.
type Lists struct {
	Resources []Resource `json:"resources,omitempty"`
	Templates []Resource `json:"templates,omitempty"`
	Prompts   []Prompt   `json:"prompts,omitempty"`
	Skipped   []string   `json:"skipped,omitempty"`
	Whole     WholeLists `json:"whole,omitzero"`
}

// A Resource is something to read, or a template for the URIs of such things.
type Resource struct {
	URI         string `json:"uri,omitempty"`
	URITemplate string `json:"uriTemplate,omitempty"`
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	MIME        string `json:"mimeType,omitempty"`
}

// A Prompt is a message template of the server's.
type Prompt struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Arguments   []struct {
		Name        string `json:"name"`
		Description string `json:"description,omitempty"`
		Required    bool   `json:"required,omitempty"`
	} `json:"arguments,omitempty"`
}

// WholeLists are a server's resources, templates, prompts and skills with all that it says about them.
type WholeLists struct {
	Resources []json.RawMessage `json:"resources,omitempty"`
	Templates []json.RawMessage `json:"templates,omitempty"`
	Prompts   []json.RawMessage `json:"prompts,omitempty"`
	Skills    []json.RawMessage `json:"skills,omitempty"`
}

// A tool's hints, as bits.
const (
	readOnlyBit byte = 1 << iota
	destructiveBit
	openWorldBit
)

// Seal returns h with the version and the digest of the body, which is hashed as it is written, and not kept.
func (h Header) Seal(lists Lists, own []*tools.Tool) Header {
	hash := sha256.New()
	writeBody(hash, lists, own)
	h.Version = version
	h.BodyDigest = hex.EncodeToString(hash.Sum(nil))
	return h
}

// Encode returns the file for a header that is sealed with the same lists and tools.
func Encode(header Header, lists Lists, own []*tools.Tool) []byte {
	file := bytes.NewBuffer(append(rawjson.Encode(header), '\n'))
	writeBody(file, lists, own)
	return file.Bytes()
}

// writeBody takes a hash or a buffer, neither of which can fail.
func writeBody(out io.Writer, lists Lists, own []*tools.Tool) {
	length := make([]byte, 4)
	write := func(fields ...[]byte) {
		for _, field := range fields {
			binary.BigEndian.PutUint32(length, uint32(len(field)))
			_, _ = out.Write(length)
			_, _ = out.Write(field)
		}
	}
	write(rawjson.Encode(lists))
	for _, tool := range own {
		write([]byte{hintBits(tool.Hints)}, []byte(tool.OwnName), []byte(tool.Description))
		write(tool.Schema, tool.Definition)
	}
}

func hintBits(hints tools.Hints) (bits byte) {
	if hints.ReadOnly {
		bits |= readOnlyBit
	}
	if hints.Destructive {
		bits |= destructiveBit
	}
	if hints.OpenWorld {
		bits |= openWorldBit
	}
	return bits
}

// A Reader reads each distinct body once.
type Reader struct {
	buffer bufio.Reader
	bodies map[string]*Body // by their digest, which has been checked
}

// Read returns nil if the file is missing, damaged or of another version.
func (r *Reader) Read(path string) *Snapshot {
	if store.CheckRegular(path) != nil {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || info.Size() > maxBytes {
		return nil
	}
	r.buffer.Reset(file)
	line, err := r.buffer.ReadBytes('\n')
	var header Header
	if err != nil || json.Unmarshal(line, &header) != nil || header.Version != version {
		return nil
	}
	size := info.Size() - int64(len(line))
	body := r.bodies[header.BodyDigest]
	if body == nil {
		body = r.readBody(max(size, 0), header.BodyDigest)
	}
	if body == nil || body.size != size {
		return nil
	}
	if r.bodies == nil {
		r.bodies = map[string]*Body{}
	}
	r.bodies[header.BodyDigest] = body
	return &Snapshot{header, body}
}

func (r *Reader) readBody(size int64, digest string) *Body {
	data := make([]byte, size)
	_, err := io.ReadFull(&r.buffer, data)
	sum := sha256.Sum256(data)
	if err != nil || hex.EncodeToString(sum[:]) != digest {
		return nil
	}
	const fieldsPerTool = 5
	fields := splitFields(data)
	body := &Body{size: size}
	if len(fields)%fieldsPerTool != 1 || json.Unmarshal(fields[0], &body.Lists) != nil {
		return nil
	}
	body.Tools = make([]tools.Tool, 0, len(fields)/fieldsPerTool)
	for rest := fields[1:]; len(rest) > 0; rest = rest[fieldsPerTool:] {
		if len(rest[0]) != 1 {
			return nil
		}
		bits := rest[0][0]
		body.Tools = append(body.Tools, tools.Tool{
			Hints: tools.Hints{
				ReadOnly:    bits&readOnlyBit != 0,
				Destructive: bits&destructiveBit != 0,
				OpenWorld:   bits&openWorldBit != 0,
			},
			OwnName:     string(rest[1]),
			Description: string(rest[2]),
			Schema:      rest[3],
			Definition:  rest[4],
		})
	}
	return body
}

// splitFields returns nil if a field is cut short.
func splitFields(data []byte) (fields [][]byte) {
	for len(data) > 0 {
		if len(data) < 4 || int64(binary.BigEndian.Uint32(data)) > int64(len(data)-4) {
			return nil
		}
		end := 4 + int(binary.BigEndian.Uint32(data))
		fields = append(fields, data[4:end:end])
		data = data[end:]
	}
	return fields
}
