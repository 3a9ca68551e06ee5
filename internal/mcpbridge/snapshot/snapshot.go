package mcpbridge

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
	snapshotVersion  = 2
	maxSnapshotBytes = 64 << 20
)

// A snapshot is a Listing as the cache keeps it. Its file is the header on one line, and then the body as fields
// that each begin with their length, so that reading it parses no definition.
type snapshot struct {
	header snapshotHeader
	body   *snapshotBody
}

type snapshotHeader struct {
	Version      int    `json:"version"`
	Name         string `json:"name"`
	Instructions string `json:"instructions"`
	Protocol     string `json:"protocol"`
	HasResources bool   `json:"hasResources"`
	BodyDigest   string `json:"body"`
}

// A snapshotBody is shared by the servers that offer the same.
type snapshotBody struct {
	Resources []Resource `json:"resources,omitempty"`
	Templates []Resource `json:"templates,omitempty"`
	Prompts   []Prompt   `json:"prompts,omitempty"`
	Skipped   []string   `json:"skipped,omitempty"`
	Whole     WholeLists `json:"whole,omitzero"`

	tools []tools.Tool
	size  int64 // in the file
}

// A tool's hints, as bits.
const (
	readOnlyBit byte = 1 << iota
	destructiveBit
	openWorldBit
)

// header describes l. The body is hashed as it is written, and not kept.
func (l *Listing) header() snapshotHeader {
	hash := sha256.New()
	l.writeBody(hash)
	return snapshotHeader{
		Version:      snapshotVersion,
		Name:         l.Origin.OwnName,
		Instructions: l.Origin.Instructions,
		Protocol:     l.Protocol,
		HasResources: l.hasResources,
		BodyDigest:   hex.EncodeToString(hash.Sum(nil)),
	}
}

func (l *Listing) otherLists() json.RawMessage {
	return rawjson.Encode(snapshotBody{
		Resources: l.Resources, Templates: l.Templates, Prompts: l.Prompts, Skipped: l.Skipped, Whole: l.Whole(),
	})
}

// writeBody takes a hash or a buffer, neither of which can fail.
func (l *Listing) writeBody(out io.Writer) {
	length := make([]byte, 4)
	write := func(fields ...[]byte) {
		for _, field := range fields {
			binary.BigEndian.PutUint32(length, uint32(len(field)))
			_, _ = out.Write(length)
			_, _ = out.Write(field)
		}
	}
	write(l.otherLists())
	for _, tool := range l.OwnTools() {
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

func (l *Listing) encode() []byte {
	file := bytes.NewBuffer(append(rawjson.Encode(l.header()), '\n'))
	l.writeBody(file)
	return file.Bytes()
}

// A snapshotReader reads each distinct body once.
type snapshotReader struct {
	buffer bufio.Reader
	bodies map[string]*snapshotBody // by their digest, which has been checked
}

// read returns nil if the file is missing, damaged or of another version.
func (r *snapshotReader) read(path string) *snapshot {
	if store.CheckRegular(path) != nil {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || info.Size() > maxSnapshotBytes {
		return nil
	}
	r.buffer.Reset(file)
	line, err := r.buffer.ReadBytes('\n')
	var header snapshotHeader
	if err != nil || json.Unmarshal(line, &header) != nil || header.Version != snapshotVersion {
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
	r.bodies[header.BodyDigest] = body
	return &snapshot{header, body}
}

func (r *snapshotReader) readBody(size int64, digest string) *snapshotBody {
	data := make([]byte, size)
	_, err := io.ReadFull(&r.buffer, data)
	sum := sha256.Sum256(data)
	if err != nil || hex.EncodeToString(sum[:]) != digest {
		return nil
	}
	const fieldsPerTool = 5
	fields := splitFields(data)
	body := &snapshotBody{size: size}
	if len(fields)%fieldsPerTool != 1 || json.Unmarshal(fields[0], body) != nil {
		return nil
	}
	body.tools = make([]tools.Tool, 0, len(fields)/fieldsPerTool)
	for rest := fields[1:]; len(rest) > 0; rest = rest[fieldsPerTool:] {
		if len(rest[0]) != 1 {
			return nil
		}
		bits := rest[0][0]
		body.tools = append(body.tools, tools.Tool{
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
