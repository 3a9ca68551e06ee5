package attachment

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"agentchat/internal/base/store"
	"agentchat/internal/base/textutil"
)

const (
	maxEntries   = 1000     // of a folder's listing
	maxImageFile = 32 << 20 // bytes
)

// Content is what a path gives: a picture, a folder's listing, or a file's text.
type Content struct {
	Image    []byte
	Text     string
	IsFolder bool
}

// Read reads the file or the folder at path, which may begin with ~. Its error names the path.
func Read(path string) (Content, error) {
	path = store.ExpandHome(path)
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Content{}, fmt.Errorf("%s does not exist", path)
	}
	if err == nil && info.IsDir() {
		return list(path)
	}
	image, err := readImage(path)
	if err != nil || image != nil {
		return Content{Image: image}, err
	}
	text, err := store.ReadDocument(path)
	return Content{Text: strings.TrimSuffix(text, "\n")}, err
}

// readImage returns nil for a file that is no picture.
func readImage(path string) ([]byte, error) {
	if err := store.CheckRegular(path); err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	const enough = 512 // bytes, to tell the type
	head, err := io.ReadAll(io.LimitReader(file, enough))
	if err != nil || store.ImageType(head) == "" {
		return nil, err
	}
	rest, err := io.ReadAll(io.LimitReader(file, maxImageFile))
	if err != nil {
		return nil, err
	}
	if len(head)+len(rest) > maxImageFile {
		return nil, fmt.Errorf("%s is over the limit of %d MiB", path, maxImageFile>>20)
	}
	image, err := scaleDown(append(head, rest...))
	if err != nil {
		return nil, fmt.Errorf("the picture %s cannot be used: %w", path, err)
	}
	return image, nil
}

func list(dir string) (Content, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return Content{}, err
	}
	var lines []string
	for _, entry := range entries[:min(len(entries), maxEntries)] {
		name := strings.ReplaceAll(textutil.Safe(entry.Name()), "\n", `\n`)
		if entry.IsDir() {
			name += "/"
		}
		lines = append(lines, name)
	}
	if len(entries) > maxEntries {
		lines = append(lines, fmt.Sprintf("[and %d more]", len(entries)-maxEntries))
	}
	return Content{Text: strings.Join(lines, "\n"), IsFolder: true}, nil
}
