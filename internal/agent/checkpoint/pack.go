package checkpoint

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
)

const (
	idSize     = 32 // in hex
	headerSize = idSize + 8
)

// A pack is one file of contents, each after its id and size. One file is many times quicker than one for each.
// A header is written after its content, so what a kill or a full disk leaves half written has none.
type pack struct {
	path   string
	file   *os.File // nil until there is one
	index  map[string]span
	end    int64
	buffer []byte
}

type span struct{ start, size int64 }

func openPack(path string) (*pack, error) {
	p := &pack{path: path, index: map[string]span{}}
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return p, nil
	}
	if err != nil {
		return nil, err
	}
	p.file = file
	var header [headerSize]byte
	for {
		_, err := file.ReadAt(header[:], p.end)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, errors.Join(err, file.Close())
		}
		if err != nil || header[0] == 0 {
			return p, file.Truncate(p.end)
		}
		p.note(string(header[:idSize]), int64(binary.BigEndian.Uint64(header[idSize:])))
	}
}

func (p *pack) note(id string, size int64) {
	p.index[id] = span{p.end + headerSize, size}
	p.end += headerSize + size
}

// add stores content under id or, if that is "", under its digest.
func (p *pack) add(id string, content io.Reader) (_ string, size int64, err error) {
	if p.file == nil {
		p.file, err = os.OpenFile(p.path, os.O_RDWR|os.O_CREATE, 0o600)
		if err != nil {
			return "", 0, err
		}
	}
	if p.buffer == nil {
		p.buffer = make([]byte, 256<<10)
	}
	hash := sha256.New()
	to := io.MultiWriter(io.NewOffsetWriter(p.file, p.end+headerSize), hash)
	size, err = io.CopyBuffer(to, io.LimitReader(content, 1<<62), p.buffer) // the limit makes it use the buffer
	if id == "" {
		id = idOf(hash.Sum(nil))
	}
	if err != nil || p.has(id) {
		return id, size, errors.Join(err, p.file.Truncate(p.end))
	}
	if _, err := p.file.WriteAt(binary.BigEndian.AppendUint64([]byte(id), uint64(size)), p.end); err != nil {
		return "", 0, errors.Join(err, p.file.Truncate(p.end))
	}
	p.note(id, size)
	return id, size, nil
}

func idOf(sum []byte) string { return hex.EncodeToString(sum[:idSize/2]) }

func (p *pack) has(id string) bool {
	_, found := p.index[id]
	return found
}

func (p *pack) open(id string) io.Reader {
	return io.NewSectionReader(p.file, p.index[id].start, p.index[id].size)
}

func (p *pack) sync() error {
	if p.file == nil {
		return nil
	}
	return p.file.Sync()
}

func (p *pack) close() {
	if p.file != nil {
		_ = p.file.Close() // what had to last has been synced
		p.file = nil
	}
}

// remove empties the pack, which can then be used again.
func (p *pack) remove() {
	p.close()
	_ = os.Remove(p.path) // or else the quota takes it
	*p = pack{path: p.path, index: map[string]span{}}
}
