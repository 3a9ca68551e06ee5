package demo

import (
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"unicode/utf8"

	"agentchat/internal/base/fault"
	"agentchat/internal/base/store"
	"agentchat/internal/tools/offer"
)

//go:embed kb
var embedded embed.FS

const (
	maxArticle  = 4 << 20
	maxLibrary  = 64 << 20
	maxArticles = 10_000
)

var articleTypes = map[string]string{".md": "text/markdown", ".txt": "text/plain"}

// knowledge is the help articles, read again whenever their files change.
type knowledge struct {
	dir string // "" for the embedded ones

	mu      sync.Mutex
	current *library
}

func newKnowledge(dir string) (*knowledge, error) {
	if dir == "" {
		return &knowledge{}, nil
	}
	dir, err := absoluteFolder(dir)
	if err != nil {
		return nil, fault.Usage(fmt.Errorf("cannot use the knowledge base: %w", err),
			"give --kb a folder of .md and .txt files")
	}
	return &knowledge{dir: dir}, nil
}

func absoluteFolder(dir string) (string, error) {
	info, err := os.Stat(dir)
	if err != nil {
		return "", err
	}
	if !info.IsDir() {
		return "", fmt.Errorf("%s is not a folder", dir)
	}
	return filepath.Abs(dir)
}

// load returns the articles as they are now.
func (k *knowledge) load() (*library, error) {
	files, err := fs.Sub(embedded, "kb")
	if k.dir != "" {
		var root *os.Root // so that a link in the folder cannot publish a file outside it
		root, err = os.OpenRoot(k.dir)
		if err == nil {
			defer root.Close()
			files = root.FS()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the knowledge base: %w", err)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	found := listArticles(files)
	if k.current == nil || k.current.stamp != found.stamp() {
		k.current = found.read(files)
	}
	return k.current, nil
}

// A listing is the files to read, and why any others were left out.
type listing struct {
	names, stamps, notes []string
}

func (l listing) stamp() string { return fmt.Sprint(l.names, l.stamps, l.notes) }

func listArticles(files fs.FS) (found listing) {
	var total int64
	_ = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			found.notes = append(found.notes, err.Error())
			return nil
		}
		hidden := name != "." && strings.HasPrefix(entry.Name(), ".")
		if entry.IsDir() && (hidden || entry.Name() == "node_modules") {
			return fs.SkipDir
		}
		if entry.IsDir() && !utf8.ValidString(name) {
			found.notes = append(found.notes, misnamed(name))
			return fs.SkipDir
		}
		if entry.IsDir() || hidden || articleType(name) == "" {
			return nil
		}
		if !utf8.ValidString(name) {
			found.notes = append(found.notes, misnamed(name))
			return nil
		}
		info, err := fs.Stat(files, name)
		switch {
		case err != nil:
			found.notes = append(found.notes, err.Error())
		case !info.Mode().IsRegular() || info.Size() > maxArticle:
			found.notes = append(found.notes,
				fmt.Sprintf("%s is left out: it is not a file of at most %d MiB", name, maxArticle>>20))
		case len(found.names) == maxArticles || total+info.Size() > maxLibrary:
			found.notes = append(found.notes,
				fmt.Sprintf("%s and the files after it are left out: the limit is %d files and %d MiB",
					name, maxArticles, maxLibrary>>20))
			return fs.SkipAll
		default:
			total += info.Size()
			found.names = append(found.names, name)
			found.stamps = append(found.stamps, offer.Stamp(info, nil))
		}
		return nil
	})
	return found
}

func misnamed(name string) string {
	return fmt.Sprintf("%q is left out: its name is not UTF-8 (it may be GBK or Windows-1252); rename it", name)
}

func articleType(name string) string { return articleTypes[strings.ToLower(path.Ext(name))] }

func (l listing) read(files fs.FS) *library {
	lib := newLibrary(l.stamp(), l.notes)
	for _, name := range l.names {
		text, err := readArticle(files, name)
		if err != nil {
			lib.notes = append(lib.notes, err.Error())
			continue
		}
		text = strings.ReplaceAll(text, "\x00", "\xff") // NUL is the sign of UTF-16 without its mark
		if store.CheckText(name, []byte(text)) != nil {
			lib.notes = append(lib.notes, name+" has text that is not UTF-8 and cannot be searched; save it as UTF-8")
			text = strings.ToValidUTF8(text, "\ufffd")
		}
		lib.add(name, text)
	}
	return lib
}

func readArticle(files fs.FS, name string) (string, error) {
	file, err := files.Open(name)
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(store.UncheckedText(io.LimitReader(file, maxArticle)))
	err = errors.Join(err, file.Close())
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), err
}

func (k *knowledge) article(id string) (*article, error) {
	lib, err := k.load()
	if err != nil {
		return nil, err
	}
	if found := lib.byID[id]; found != nil {
		return found, nil
	}
	return nil, fmt.Errorf("article %q %w; list the resources, or use searchKnowledge", id, offer.ErrNotFound)
}

func (k *knowledge) members() (members []offer.Member) {
	lib, err := k.load()
	if err != nil {
		return nil
	}
	for _, a := range lib.articles {
		members = append(members, offer.Member{Value: a.id, Title: a.title, MIME: a.mime})
	}
	return members
}

func (k *knowledge) template() offer.Template {
	return offer.Template{
		Prefix: "docs://kb/", Variable: "docId", Name: "article", Description: "A help article",
		List: k.members,
		Read: func(id string) (offer.Content, error) {
			found, err := k.article(id)
			if err != nil {
				return offer.Content{}, err
			}
			return offer.Content{MIME: found.mime, Data: []byte(found.text)}, nil
		},
		Stamp: func(id string) string {
			found, err := k.article(id)
			if err != nil {
				return ""
			}
			return store.Digest(found.text)
		},
		Complete: func(typed string) (ids []string) {
			for _, member := range k.members() {
				if strings.HasPrefix(member.Value, typed) {
					ids = append(ids, member.Value)
				}
			}
			return ids
		},
	}
}
